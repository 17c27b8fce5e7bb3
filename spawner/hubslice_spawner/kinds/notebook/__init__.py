"""The spawner: from a person's choice to a running pod."""
