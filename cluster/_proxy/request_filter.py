"""How a test says which requests it means."""

from collections.abc import Callable, Collection
from typing import TypedDict

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj
from kubeproof.cluster._proxy.exchange import VERBS, Exchange
from kubeproof.cluster._subjects import checked_predicate

_WRITE = "write"


class Terms(TypedDict, total=False):
    verb: str
    kind: str
    subresource: str
    namespace: str
    name: str
    where: Callable[[Obj], bool]


class RequestFilter:
    """The requests that meet every term. A misspelt term is refused, since it would quietly choose nothing."""

    def __init__(self, terms: Terms) -> None:
        _require("term", terms, Terms.__annotations__)
        _require("verb", [terms.get("verb", _WRITE)], (*VERBS, _WRITE))
        self._where = None if (where := terms.get("where")) is None else checked_predicate(where)
        self._exact = {term: value for term, value in terms.items() if term != "where"}
        for term, value in self._exact.items():
            if not isinstance(value, str | None):
                raise TypeError(f"{term}= takes text, not a {type(value).__name__}. For anything else, use where=.")
        if (subresource := terms.get("subresource")) and not subresource.islower():
            raise ValueError(f"{subresource!r} is no subresource. Did you mean {subresource.lower()}?")

    def __call__(self, exchange: Exchange) -> bool:
        verbs = (*exchange.verbs, _WRITE) if exchange.is_write else exchange.verbs
        return all(
            value in verbs if term == "verb" else getattr(exchange, term) == value
            for term, value in self._exact.items()
        ) and (self._where is None or self._where(exchange.as_data()))

    def __str__(self) -> str:
        terms = [f"{term}={value}" for term, value in self._exact.items()] + ["where=..."] * bool(self._where)
        return f"requests with {', '.join(terms)}" if terms else "requests"


def _require(what: str, given: Collection[str], known: Collection[str]) -> None:
    for word in given:
        if word not in known:
            raise ValueError(f"{word!r} is no {what}.{did_you_mean(word, known)} Choose from {', '.join(known)}.")
