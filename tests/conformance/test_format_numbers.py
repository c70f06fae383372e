"""A wrong `format`, in each kind of file that has one."""

import pytest

from kubeproof.conformance._implementation import load_implementation
from kubeproof.conformance._report import load_suite, read_merged

FILES = {
    "implementation.toml": ("format = {}", load_implementation),
    "kube-requirements.toml": ("format = {}", lambda path: load_suite(path.parent)),
    "report.json": ('{{"format": {}}}', lambda path: read_merged([path])),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("value", "fix"),
    [
        ('"1"', "write 1, without quotes"),
        ("1.5", "write 1, without quotes"),
        ("true", "write 1, without quotes"),
        ("0", "write 1"),
        ("2", "upgrade kubeproof"),
    ],
)
def test_the_message_ends_with_the_fix(tmp_path, name, value, fix):
    template, load = FILES[name]
    (tmp_path / name).write_text(template.format(value))
    with pytest.raises(ValueError, match=f"{name}: .*format.*; {fix}$"):
        load(tmp_path / name)
