"""Write YAML that kubectl, and PyYAML too, read back unchanged."""

import re
from typing import Any

import yaml

from kubeproof._formats.yaml_scalars import resolve

# YAML folds these like line ends unless they are escaped.
_ODD_BREAK = re.compile("[\x85\u2028\u2029]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = None
    if resolve(text) != text or _ODD_BREAK.search(text):
        style = '"'
    elif "\n" in text:
        style = "|"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def to_yaml(value: Any) -> str:
    """One document, in block style, with keys in their own order and no line folded."""
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=float("inf"))
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
