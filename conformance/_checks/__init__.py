"""The generic checks, which learn what a controller does with a sample and then compare.

A `Specimen` is one copy of a `Sample`; the `Colony` creates and removes them. The `Bench` runs the controller behind
the fault proxy and waits for rest. `Clean` runs give a `Baseline`, and the `Runner` repeats a trial that goes wrong. A
`Study` holds all these for the checks in `trials`.
"""
