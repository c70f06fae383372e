"""What was asked for, read from pytest's options, and the command that asks for one check of it again."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pytest

from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.settings import Settings
from kubeproof.conformance._implementation import REFERENCE
from kubeproof.conformance._plugin.options import options_of

# How `kubeproof check` was told of the controller, if not by an implementation file.
CONTROLLER_ARGUMENTS = pytest.StashKey[list[str]]()


@dataclass(frozen=True)
class Order:
    samples: list[Sample]
    settings: Settings
    arguments: list[str]

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        """Raises ValueError for what cannot be used."""
        options = options_of(config)
        base = config.invocation_params.dir if config.getoption("kube_sample") else config.rootpath
        if not (paths := _given(config, "sample")):
            raise ValueError("the checks need a sample: give --kube-sample=FILE, or the ini key kube_sample")
        patience = config.getoption("kube_patience") or config.getini("kube_patience")
        settings = Settings(
            shared=_given(config, "shared"),
            ignore=_given(config, "ignore"),
            patience=float(patience) if patience else None,
            time_scale=options.timeout_scale,
        )
        arguments = [
            *settings.as_arguments,
            *[f"--timeout-scale={options.timeout_scale:g}"] * (options.timeout_scale != 1),
            *[f"--cluster={options.cluster}"] * (options.cluster != "embedded"),
            *[f"--context={options.context}", "--disruptive"] * (options.cluster == "existing"),
            *[f"--kube-version={options.version}"] * bool(options.version),
            *config.stash.get(
                CONTROLLER_ARGUMENTS, [f"--implementation={_short(options.implementation or REFERENCE)}"]
            ),
        ]
        return cls([Sample.load(base / path) for path in dict.fromkeys(paths)], settings, arguments)

    def replay(self, check: str, sample: Path) -> str:
        return shlex.join(["kubeproof", "check", f"--only={check}", f"--sample={_short(sample)}", *self.arguments])


def _given(config: pytest.Config, name: str) -> list[str]:
    return list(config.getoption(f"kube_{name}") or config.getini(f"kube_{name}"))


def _short(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
