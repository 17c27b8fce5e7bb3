"""Pure decisions. Nothing here knows of the hub, Kubernetes, the database or the time of day."""
