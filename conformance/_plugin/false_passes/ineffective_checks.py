"""Statements in a test that look like a check but cannot fail."""

import ast
import inspect
import textwrap
from collections.abc import Iterator

import pytest

from kubeproof.conformance._plugin.usage import uses_kubeproof

__tracebackhide__ = True


def refuse_ineffective_checks(item: pytest.Function) -> None:
    try:
        lines, first_line = inspect.getsourcelines(item.function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):  # it has no source, or is no plain function
        return
    for line, mistake in _mistakes(tree, may_be_meant_to_raise=False):
        if uses_kubeproof(item):
            pytest.fail(f"{item.location[0]}:{first_line + line - 1}: {mistake}", pytrace=False)


def _mistakes(node: ast.AST, *, may_be_meant_to_raise: bool) -> Iterator[tuple[int, str]]:
    match node:
        case ast.Assert(test=ast.Tuple(elts=[_, *_])):
            yield node.lineno, "a tuple is always true. Remove the parentheses after `assert`."
        case ast.Assert(test=ast.GeneratorExp()):
            yield node.lineno, "a generator is always true. Write `assert all(...)`."
        case ast.Assert(test=ast.Lambda()):
            yield node.lineno, "a lambda is always true. Call it, or give it to eventually(...)."
        case ast.Expr(value=ast.Compare()) if not may_be_meant_to_raise:
            yield node.lineno, "the result of this comparison is not used. Put `assert` before it."
    may_be_meant_to_raise |= isinstance(node, ast.With | ast.AsyncWith | ast.Try)
    for child in ast.iter_child_nodes(node):
        yield from _mistakes(child, may_be_meant_to_raise=may_be_meant_to_raise)
