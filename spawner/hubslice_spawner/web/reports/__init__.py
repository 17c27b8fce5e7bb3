"""Reports, as pages, JSON and CSV."""
