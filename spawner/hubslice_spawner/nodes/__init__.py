"""Opening hours, and the handover of nodes to batch work."""
