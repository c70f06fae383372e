"""From a run of a suite to its report, and from reports to a verdict."""
