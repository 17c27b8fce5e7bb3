"""What holds for every kind of workload: its ledger, stops, restarts, lost nodes and orphans."""
