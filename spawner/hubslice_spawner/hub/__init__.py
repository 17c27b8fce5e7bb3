"""Every use of JupyterHub's internals."""
