"""What a tool's run says of a test. Both tools are built on Go's `testing`, and exit with 0 if nothing ran."""

import re
from typing import Literal

from kubeproof.conformance._test_tools.tool import Tool


def verdict_of(tool: Tool, status: int, output: str) -> Literal["passed", "failed", "skipped", "never ran"]:
    results = set(re.findall(rf"^ +--- (PASS|FAIL|SKIP): {tool.go_test}/\S+ \([\d.]+s\)$", output, re.MULTILINE))
    if status or "FAIL" in results:
        return "failed"
    if "SKIP" in results:
        return "skipped"
    return "passed" if results else "never ran"
