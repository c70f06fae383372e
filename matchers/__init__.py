"""Matchers, `expect`, and waits."""
