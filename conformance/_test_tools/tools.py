"""The tools whose tests can be collected."""

from kubeproof.conformance._test_tools.chainsaw import CHAINSAW
from kubeproof.conformance._test_tools.kuttl import KUTTL
from kubeproof.conformance._test_tools.tool import Tool

# Both read folders of numbered step files. A folder that both would run goes to the first.
TOOLS = {"kuttl": KUTTL, "chainsaw": CHAINSAW}


def parse_tools(text: str) -> list[Tool]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in TOOLS:
            raise ValueError(f"--kube-collect takes {' and '.join(sorted(TOOLS))}, not {name!r}")
    return [tool for name, tool in TOOLS.items() if name in names]
