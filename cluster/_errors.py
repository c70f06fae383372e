"""The error of a set-up that failed."""


class ClusterError(RuntimeError):
    """A cluster, or something on it, could not be set up. The message names the cause and the fix."""
