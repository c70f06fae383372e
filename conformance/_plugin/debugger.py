"""Making `--pdb` open in the user's frame."""

import traceback

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_exception_interact(node: pytest.Item | pytest.Collector, call: pytest.CallInfo[object]) -> None:
    """Our modules hide their frames with a global `__tracebackhide__`, but pytest's debugger reads only locals."""
    if not node.config.getoption("usepdb", False) or call.excinfo is None:
        return
    for frame, _ in traceback.walk_tb(call.excinfo.tb):
        if frame.f_globals.get("__name__", "").startswith("kubeproof.") and frame.f_globals.get("__tracebackhide__"):
            frame.f_locals["__tracebackhide__"] = True
