"""`expect`, the waits and histories: they read a subject and apply a matcher to it."""
