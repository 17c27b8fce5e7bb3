"""Speed and agreement figures, beside peers in the same run. `make bench` runs them all."""
