"""Durations used by the suites, in seconds."""

# For `consistently`. Tests first prove that the controller has seen the object, so only writes in flight remain.
BRIEFLY = 0.25

# For an outcome that a controller may reach only at its next retry, after growing delays.
RETRIED = 30.0
