"""Matchers for any Python value. Most have a counterpart in Gomega."""
