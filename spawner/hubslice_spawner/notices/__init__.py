"""What owners and admins are told."""
