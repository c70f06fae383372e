"""Guessing from a project's files how its controller is installed, built, run and first tested."""
