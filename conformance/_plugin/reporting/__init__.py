"""Turning pytest's results into a report, and selecting tests by requirement and shard."""
