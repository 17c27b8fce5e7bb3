"""Talking to the hub on behalf of the server's owner."""
