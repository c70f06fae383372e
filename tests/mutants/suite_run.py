"""Running the tests of a requirement against a controller, and judging what came of it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class SuiteRun:
    outcomes: list[dict[str, str]]
    output: str

    @property
    def all_passed(self):
        return bool(self.outcomes) and not self.others_than("passed")

    @property
    def caught_by(self):
        """The test whose assertion failed. A run in which anything else went wrong has caught nothing."""
        failures = self.others_than("passed")
        return failures[0]["test"] if failures and not self.others_than("passed", "assertion failed") else None

    def others_than(self, *expected):
        return [entry for entry in self.outcomes if entry["outcome"] not in expected]

    def summary(self):
        problems = [f"{entry['test']}: {entry['outcome']}" for entry in self.others_than("passed")]
        return "; ".join(problems) or f"{len(self.outcomes)} tests passed"


def run_requirements(implementation, requirements, folder, *options, env=None):
    outcomes = Path(folder, "outcomes.json")
    command = [
        *(
            sys.executable,
            "-m",
            "pytest",
            "suites",
            "-q",
            "-x",
            "-p",
            "no:cacheprovider",
            "-p",
            "tests.mutants.outcomes_plugin",
        ),
        *(f"--requirement={requirement}" for requirement in requirements),
        *(f"--kube-implementation={implementation}", f"--outcomes={outcomes}", *options),
    ]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    # Other plugins that happen to be installed would add to the time of every start.
    environment = inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "kubeproof.conformance._plugin"}
    result = subprocess.run(
        command, cwd=ROOT, env=environment | (env or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return SuiteRun(json.loads(outcomes.read_text()) if outcomes.exists() else [], result.stdout)
