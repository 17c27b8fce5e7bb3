"""The console: pools, servers, people and the audit log."""
