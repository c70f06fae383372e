"""The requests that the fault proxy records."""

from typing import Any

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.verbs import verbs_of

from .._base.result import Detail, MatcherMisuse, MatchResult, because, every, some
from .._base.settings import limit
from .._base.show import count
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge, of_objects, wrong_kind
from .._comparison.members import items_of
from .._comparison.never_equal import NeverEqual
from .._failures.request_text import FIELDS, describe_request, is_request

__tracebackhide__ = True

_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "write")
_SHOWN = 8


def have_request(verb: str | None = None, kind: object = None, **fields: object) -> Matcher:
    """At least one recorded request has these fields, each a value or a matcher. The verb "write" is any write."""
    if verb is not None and verb not in _VERBS:
        raise wrong_kind("have_request", f"one of the verbs {', '.join(_VERBS)}", verb)
    for name in fields.keys() - FIELDS:
        raise MatcherMisuse(f"A request has no field {name!r}.{did_you_mean(name, FIELDS)}")
    given = {"write": True} if verb == "write" else {"verb": verb}
    wanted = {name: value for name, value in (given | {"kind": kind}).items() if value is not None} | fields
    matchers = {name: as_matcher(value) for name, value in wanted.items()}

    def judge_field(name: str, request: Any) -> MatchResult:
        if name == "kind" and isinstance(kind, str) and kind != request["kind"] and kind.lower() == request["resource"]:
            return because(None, lambda: f"{kind} is a resource, whose kind is {request['kind']}. Write that.")
        try:
            return judge(matchers[name], request[name])
        except NeverEqual as misuse:
            # The body of a JSON patch is a list, and that of any other request a map.
            if name != "body" or not isinstance(request["body"], list):
                raise
            return because(False, misuse.__str__)

    def fits(request: Any) -> MatchResult:
        if not is_request(request):
            raise wrong_kind("have_request", "requests from kube_proxy.requests()", request)
        if verb in verbs_of(request["verb"], request["query"]):
            request = request | {"verb": verb}
        # The body comes last, so that its matcher sees only requests that the other fields have chosen.
        results = []
        for name in sorted(matchers, key=lambda name: name == "body"):
            results.append(judge_field(name, request).at(name))
            if results[-1].holds is False:
                break
        return every(results)

    def test(value: object) -> MatchResult:
        requests = list(items_of("have_request", value))
        results = list(map(fits, requests))
        found = [request for request, result in zip(requests, results, strict=True) if result.holds]
        among = f"found {count(len(found), 'such request')} among {len(requests)}"
        relevant = (found or requests)[-limit(_SHOWN) :]
        result = some(results)
        if result.holds is None:
            return next(each for each in results if each.holds is None).adding(lambda: [Detail(among)])
        return MatchResult(
            result.holds, lambda: [Detail(among), *(Detail(describe_request(each)) for each in relevant)]
        )

    def phrase() -> str:
        terms = " and ".join(f"whose {name} would {matcher}" for name, matcher in matchers.items())
        return f"have a request {terms}".strip()

    return of_objects(phrase, test)
