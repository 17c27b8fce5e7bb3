"""What runs in a kernel or a terminal rather than in the server."""
