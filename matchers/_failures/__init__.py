"""The text of a failure."""
