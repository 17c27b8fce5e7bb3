"""A driver for each kind of workload."""
