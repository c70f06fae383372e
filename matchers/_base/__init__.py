"""What every other folder builds on: results, subjects, settings, and reading and showing values."""
