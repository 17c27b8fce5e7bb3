"""A real Kubernetes control plane and JupyterHub on loopback, for the demo, tests and benchmarks.

This file imports nothing, so that `programs` runs before the project is installed.
"""
