"""What was asked for and granted, in tables of our own."""
