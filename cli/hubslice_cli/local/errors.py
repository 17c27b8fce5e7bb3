"""The error whose message is fit to show without a traceback."""


class LocalClusterError(Exception):
    """A part of the local cluster could not be started. The message names the cause."""
