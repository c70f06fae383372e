"""Black-box scenarios for the specification."""
