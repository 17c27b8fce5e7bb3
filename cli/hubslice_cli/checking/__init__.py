"""What `hubslice check --cluster` and `hubslice explain` work out with the hub's own code."""
