"""How long the suites hold and wait, in seconds."""

# A hold follows proof that the controller has seen the object, so it need only outlast writes that are under way.
BRIEFLY = 0.25

# For an outcome that a controller may reach only at its next retry, after growing delays.
RETRIED = 30.0
