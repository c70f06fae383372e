"""Controllers that give each Toy a ConfigMap and then call it Ready: `controllers.py NAME`."""

import os
import sys
from contextlib import suppress

import kit  # of tests/checks/zoo, which the `toys` fixture puts beside this file


def reconcile(toy):
    print("reconciling", toy["metadata"]["name"])
    kit.ensure("ConfigMap", kit.owned(toy, name=toy["metadata"]["name"]))
    kit.set_status(toy, phase="Ready")


def correct():
    kit.run(reconcile)


def slow():
    """Correct, with a back-off of four seconds."""
    kit.run(reconcile, back_off=4)


def never_retries():
    def once(toy):
        with suppress(*kit.FAILURES):
            reconcile(toy)

    kit.run(once)


def never_lists_again():
    kit.run(reconcile, relists=False)


def duplicates():
    """Only its status tells it that the child has been made."""

    def unless_ready(toy):
        if "status" not in toy:
            kit.create("ConfigMap", kit.owned(toy, generateName="toy-"))
            kit.set_status(toy, phase="Ready")

    kit.run(unless_ready)


def exits_at_an_error():
    def or_exit(toy):
        try:
            reconcile(toy)
        except kit.Refusal:
            print("giving up")
            os._exit(3)

    kit.run(or_exit)


print("the controller is", sys.argv[1])
globals()[sys.argv[1].replace("-", "_")]()
