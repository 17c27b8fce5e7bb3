"""A watch-fed view of the cluster: what is held, and what the scheduler would place."""
