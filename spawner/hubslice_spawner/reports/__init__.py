"""Reports on the ledger, and metrics."""
