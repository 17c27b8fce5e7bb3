"""The waitlist for templates that are full."""
