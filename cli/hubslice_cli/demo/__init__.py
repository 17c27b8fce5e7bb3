"""`hubslice demo`: the local cluster, with pools and tenants, and HubSlice on it."""
