"""The pytest plugin, reports, the gate and the generic checks."""
