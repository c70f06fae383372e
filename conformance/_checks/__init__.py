"""The generic checks, which learn what a controller does with a sample and then compare.

A `Specimen` is one copy of a `Sample`. The `Bench` creates specimens, runs the controller behind the fault proxy and
waits for rest. A `Study` learns a `Baseline` from clean runs, and confirms what the checks in `trials` suspect.
"""
