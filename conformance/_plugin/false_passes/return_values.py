"""A test that returns what it should have asserted or run."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import contextmanager
from functools import wraps

import pytest

from kubeproof.conformance._plugin.usage import uses_kubeproof

__tracebackhide__ = True


@contextmanager
def checking_return_value(item: pytest.Function) -> Iterator[None]:
    """pytest only warns of a return value, and async plugins drop it, so the test's function is wrapped."""
    function = item.obj

    @wraps(function)
    def checked(*args: object, **kwargs: object) -> object:
        return _check(item, function(*args, **kwargs))

    @wraps(function)
    async def checked_async(*args: object, **kwargs: object) -> object:
        return _check(item, await function(*args, **kwargs))

    if inspect.isasyncgenfunction(function):  # pytest refuses these itself
        yield
        return
    item.obj = checked_async if inspect.iscoroutinefunction(function) else checked
    try:
        yield
    finally:
        item.obj = function


def _check(item: pytest.Function, value: object) -> object:
    if (mistake := _mistake_in(value)) and uses_kubeproof(item):
        pytest.fail(f"{item.name} returned {mistake}", pytrace=False)
    return value


def _mistake_in(value: object) -> str | None:
    """Other values are left to pytest's warning: `return expect(...).to(...)` has checked what it returns."""
    if isinstance(value, bool):
        return f"{value}, which pytest ignores. Write `assert` in place of `return`."
    if hasattr(type(value), "describe_mismatch"):
        return "a matcher, which checks nothing by itself. Write expect(...).to(matcher)."
    if isinstance(value, Iterator | AsyncIterator):
        return "a generator or an iterator, which nothing runs. Loop over it in the test."
    if inspect.isfunction(value):
        return "a function, which nothing calls. Call it in the test, or mend the decorator that returned it."
    if isinstance(value, Awaitable) and not inspect.iscoroutine(value):  # a coroutine is noticed when it is dropped
        return "something that must be awaited. Await it in the test."
    if isinstance(value, tuple | list):  # as in `return a == b, "message"`
        return next(filter(None, (_mistake_in(each) for each in value if not isinstance(each, tuple | list))), None)
    return None
