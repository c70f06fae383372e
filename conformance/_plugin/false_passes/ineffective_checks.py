"""Statements in a test that look like a check but cannot fail."""

import ast
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from itertools import chain

import pytest

from kubeproof.conformance._plugin.usage import uses_kubeproof

__tracebackhide__ = True


def refuse_ineffective_checks(item: pytest.Function) -> None:
    try:
        lines, first_line = inspect.getsourcelines(item.function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):  # it has no source, or is no plain function
        return
    names = getattr(inspect.unwrap(item.function), "__globals__", {})
    for line, mistake in chain(_mistakes(tree, names, may_be_meant_to_raise=False), _returned_claims(tree.body[0])):
        if uses_kubeproof(item):
            pytest.fail(f"{item.location[0]}:{first_line + line - 1}: {mistake}", pytrace=False)


def _mistakes(node: ast.AST, names: Mapping[str, object], *, may_be_meant_to_raise: bool) -> Iterator[tuple[int, str]]:
    match node:
        case ast.Assert(test=ast.Tuple(elts=[_, *_])):
            yield node.lineno, "a tuple is always true. Remove the parentheses after `assert`."
        case ast.Assert(test=ast.GeneratorExp()):
            yield node.lineno, "a generator is always true. Write `assert all(...)`."
        case ast.Assert(test=ast.Lambda()):
            yield node.lineno, "a lambda is always true. Call it, or give it to eventually(...)."
        case ast.Assert(test=ast.ListComp(elt=ast.Compare(), generators=loops)) if not any(it.ifs for it in loops):
            yield node.lineno, "a list of comparisons is true even if they are all false. Write `assert all(...)`."
        case ast.Expr(value=ast.GeneratorExp()):
            yield node.lineno, "nothing runs this generator. Write a `for` loop."
        case ast.Expr(value=value) if _is_claim(value) and not may_be_meant_to_raise:
            yield node.lineno, "the result of this comparison is not used. Put `assert` before it."
        case ast.Expr(value=ast.Call(func=called)) if _makes_matcher(called, names) and not may_be_meant_to_raise:
            yield node.lineno, "this matcher checks nothing by itself. Write expect(...).to(matcher)."
    may_be_meant_to_raise |= isinstance(node, ast.With | ast.AsyncWith | ast.Try)
    for child in ast.iter_child_nodes(node):
        yield from _mistakes(child, names, may_be_meant_to_raise=may_be_meant_to_raise)


def _returned_claims(function: ast.stmt) -> Iterator[tuple[int, str]]:
    """Their values, such as the empty list of `items and items[0] == 1`, need not show what they are."""
    for statement in getattr(function, "body", []):
        if isinstance(statement, ast.Return) and statement.value and _is_claim(statement.value):
            yield statement.lineno, "pytest ignores a returned comparison. Write `assert` in place of `return`."


def _is_claim(value: ast.expr) -> bool:
    """Whether an expression is there for its truth. `a == b or wait()` is there for its call."""
    match value:
        case ast.Compare():
            return True
        case ast.BoolOp(values=[*_, part]) | ast.UnaryOp(op=ast.Not(), operand=part):
            return _is_claim(part)
        case ast.Tuple(elts=parts) | ast.Dict(values=parts):
            return any(map(_is_claim, parts))
        case ast.Call(func=ast.Name(id="all" | "any"), args=[ast.GeneratorExp(elt=part) | ast.ListComp(elt=part)]):
            return _is_claim(part)
    return False


def _makes_matcher(called: ast.expr, names: Mapping[str, object]) -> bool:
    """Whether it names one of our matcher functions, or `matches` of what one of them returns."""
    match called:
        case ast.Attribute(value=ast.Call(func=inner), attr="matches"):
            return _makes_matcher(inner, names)
        case ast.Attribute(value=ast.Name(id=owner), attr=name) if inspect.ismodule(names.get(owner)):
            function = getattr(names[owner], name, None)
        case ast.Name(id=name):
            function = names.get(name)
        case _:
            return False
    is_ours = inspect.isfunction(function) and function.__module__.startswith("kubeproof.matchers.")
    return is_ours and getattr(function.__annotations__.get("return"), "__name__", None) == "Matcher"
