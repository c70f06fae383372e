"""A finding as a pytest test, which fails until the bug is fixed."""

import os
import re
from pathlib import Path

from kubeproof._formats.redaction import redact_text

_TEXT = """\
import subprocess
import sys
from pathlib import Path

FINDING = {finding!r}


def test_{name}(tmp_path):
    arguments = [
{arguments}
    ]
    command = [sys.executable, "-m", "kubeproof", "check", f"--report={{tmp_path}}", *arguments]

    result = subprocess.run(command, cwd=Path(__file__).parent / {folder!r}, capture_output=True, text=True)

    assert result.returncode == 0, f"First found: {{FINDING}}\\n\\n{{result.stdout}}{{result.stderr}}"
"""


def save_test(folder: Path, check: str, finding: str, replay: list[str]) -> Path:
    """An earlier test of the same command is left as it is, and no other file is overwritten.

    Raises OSError, or ValueError if the test would hold a credential.
    """
    for argument in replay[2:]:
        if (shown := redact_text(argument)) != argument:
            raise ValueError(f"it would hold the credential in {shown}")
    folder.mkdir(parents=True, exist_ok=True)
    name, number = re.sub(r"\W", "_", check), 1
    arguments = "\n".join(f"        {argument!r}," for argument in replay[2:])
    while (path := folder / f"test_{name}{f'_{number}' * (number > 1)}.py").exists():
        if f"[\n{arguments}\n    ]".encode() in path.read_bytes():
            return path
        number += 1
    back = os.path.relpath(Path.cwd().resolve(), folder.resolve())
    path.write_text(_TEXT.format(finding=finding, name=name, arguments=arguments, folder=back), encoding="utf-8")
    return path
