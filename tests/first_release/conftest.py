collect_ignore = ["team-suite"]  # it is run by test_first_release.py, with its own controller
