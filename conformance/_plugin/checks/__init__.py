"""Running the generic checks as pytest tests."""
