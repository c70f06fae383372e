import pytest
from kubernetes.client import ApiException

from kubeproof._formats.status import REASONS, Status, failure_in, read_status, statuses_of


@pytest.mark.parametrize(
    ("code", "reason", "matches"),
    [
        (409, "AlreadyExists", ["AlreadyExists"]),
        (409, "", ["Conflict"]),
        (409, "Novel", ["Conflict"]),
        (410, "", ["Gone"]),
        (410, "Expired", ["Expired"]),
        (500, "", ["InternalError"]),
        (500, "ServerTimeout", ["ServerTimeout"]),
        (404, "Forbidden", ["Forbidden"]),
        (413, "Invalid", ["Invalid", "RequestEntityTooLarge"]),
        (429, "Timeout", ["Timeout", "TooManyRequests"]),
        (418, "", []),
    ],
)
def test_the_code_counts_only_without_a_known_reason(code, reason, matches):
    assert [known for known in REASONS if Status(code, reason).has_reason(known)] == matches


@pytest.mark.parametrize(
    ("body", "message"),
    [(None, ""), ("", ""), ("busy\n", "busy"), (b"\xffbusy", "\ufffdbusy"), ("[1]", "[1]"), ('{"a": 1}', '{"a": 1}')],
)
def test_a_body_that_is_no_status_keeps_its_code_and_text(body, message):
    assert read_status(503, body) == Status(503, message=message)


def test_a_malformed_status_is_read_as_far_as_it_goes():
    body = {"kind": "Status", "reason": "Invalid", "code": "x", "details": {"causes": [None, {"field": "a"}]}}
    status = read_status(422, body)
    assert (status.code, [cause.field for cause in status.causes]) == (422, ["a"])


@pytest.mark.parametrize(
    "value", [{"kind": "Status", "status": "Success"}, {"kind": "Pod", "status": "Failure"}, {}, "x"]
)
def test_other_values_tell_of_no_failure(value):
    assert failure_in(value) is None


def test_an_explicit_cause_is_followed_but_not_a_context_nor_an_unknown_kind():
    class UnknownKind(LookupError):
        pass

    wrapped, unrelated, unknown, looped = RuntimeError(), RuntimeError(), UnknownKind(), RuntimeError()
    wrapped.__cause__ = unrelated.__context__ = unknown.__cause__ = ApiException(status=404)
    looped.__cause__ = looped
    assert list(map(statuses_of, (wrapped, unrelated, unknown, looped))) == [[Status(404)], [], [], []]


def test_the_official_watch_keeps_the_reason_in_its_text():
    error = ApiException(status=410, reason="Expired: too old resource version: 2 (205)")
    assert statuses_of(error) == [Status(410, "Expired", "too old resource version: 2 (205)")]
