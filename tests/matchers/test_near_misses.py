"""Inside a Kubernetes object, no negation passes because of letter case, a misspelt key or a number given as text."""

import base64
import random
import re

import hamcrest
import pytest
from kubernetes.client import V1ObjectMeta, V1Pod, V1PodStatus

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, consistently, eventually, expect, record
from kubeproof.matchers._comparison.matcher import judge_subject
from kubeproof.matchers._failures.request_text import FIELDS as REQUEST_FIELDS
from tests.matchers.support import Scripted, ScriptedSelection, api_error, failure_of, obj, running_pod

pytestmark = pytest.mark.filterwarnings("error")

POD = running_pod()
WEB = "spec.containers[name=web]"
# For each slip: a matcher with that slip, and the right spelling that the failure must offer.
SLIPS = {
    "key in another case": (m.match_object({"Status": {"Phase": "Running"}}), "status"),
    "key in snake case": (m.match_object({"spec": {"node_name": "node-a"}}), "nodeName"),
    "key with a letter missing": (m.match_object({"status": {"phse": "Running"}}), "phase"),
    "key with letters swapped": (m.match_object({"spec": {"priorty": 3, "contianers": [{"name": "web"}]}}), "priority"),
    "key with a wrong letter": (m.match_object({"spec": {"nodeNane": "node-a"}}), "nodeName"),
    "key in the singular": (m.match_object({"metadata": {"label": {"app": "web"}}}), "labels"),
    "key without its section": (m.match_object({"phase": "Running"}), "status.phase"),
    "path as one key": (m.match_object({"status.phase": "Running"}), "status.phase"),
    "value in another case": (m.have_phase("running"), '"Running"'),
    "misspelt phase": (m.have_phase("Runing"), '"Running"'),
    "name": (m.have_name("Web"), '"web"'),
    "number as text": (m.have_field("spec.priority", "3"), "Write 3"),
    "text as a number": (m.have_field(f"{WEB}.env[name=WORKERS].value", 4), 'Write "4"'),
    "boolean as text": (m.have_field("spec.hostPID", "true"), "Write True"),
    "unquoted status in YAML": (m.match_object("status: {conditions: [{type: Ready, status: True}]}"), '"True"'),
    "quantity spelled otherwise": (m.have_field(f"{WEB}.resources.requests.cpu", "1000m"), "be_quantity"),
    "unit in another case": (m.have_field(f"{WEB}.resources.requests.cpu", m.be_quantity("==", "1000M")), '"1"'),
    "key of a keyed list": (m.match_object({"spec": {"containers": [{"name": "WEB"}]}}), '"web"'),
    "item of a plain list": (m.match_object({"spec": {"containers": [{"args": ["--port", 80]}]}}), '"80"'),
    "condition type": (m.have_condition("ready"), "Ready is there"),
    "misspelt condition type": (m.have_condition("Resize", False), "Resized is there"),
    "condition reason": (m.have_condition("Ready", reason="allStarted"), '"AllStarted"'),
    "condition message": (m.have_condition("Ready", message="every container"), "Every container"),
    "label key": (m.have_label("App"), "app is there"),
    "misspelt label key": (m.have_label("teir", "front"), "tier is there"),
    "label value": (m.have_label("app", "Web"), '"web"'),
    "annotation": (m.have_annotation("example.com/resolvd"), "example.com/resolved"),
    "finalizer": (m.have_finalizer("example.com/Cleanup"), "example.com/cleanup"),
    "misspelt finalizer": (m.have_finalizer("example.com/claenup"), "example.com/cleanup"),
    "owner's kind": (m.be_owned_by({"kind": "job", "metadata": {"name": "train"}}), '"Job"'),
    "existing field": (m.have_existing_field("status.phse"), "phase"),
    "existing item": (m.have_existing_field("status.conditions[type=ready]"), "[type=Ready]"),
    "existing list": (m.have_existing_field("metadata.finalizer"), "finalizers"),
    "have_key": (m.have_field("metadata.labels", m.have_key("APP")), "app"),
    "have_key_with_value": (m.have_field("metadata.labels", m.have_key_with_value("app", "WEB")), '"web"'),
    "match_keys": (m.have_field(f"{WEB}.ports[0]", m.match_keys({"Name": "http", "containerPort": 80})), "name"),
    "match_elements": (m.have_field("spec.containers", m.match_elements("name", {"Web": m.ignore()})), "web"),
    "contain_element": (m.have_field(f"{WEB}.args", m.contain_element(80)), '"80"'),
    "contain_elements": (m.have_field(f"{WEB}.args", m.contain_elements("--PORT")), '"--port"'),
    "consist_of": (m.have_field(f"{WEB}.args", m.consist_of(80, "--port")), '"80"'),
    "have_exact_elements": (m.have_field(f"{WEB}.args", m.have_exact_elements("--port", 80)), '"80"'),
    "be_element_of": (m.have_phase(m.be_element_of("running", "pending")), '"Running"'),
    "be_equivalent_to": (m.have_field("spec.priority", m.be_equivalent_to("3")), "Write 3"),
    "have_prefix": (m.have_phase(m.have_prefix("run")), '"Running"'),
    "match_regexp": (m.have_phase(m.match_regexp("^run")), '"Running"'),
    "PyHamcrest's equal_to": (m.have_phase(hamcrest.equal_to("running")), '"Running"'),
    "satisfy_any": (m.satisfy_any(m.have_phase("Failed"), m.have_phase("running")), '"Running"'),
    "with_transform": (m.with_transform(lambda pod: pod["status"]["phase"], "running"), '"Running"'),
    "equal": (m.equal(POD | {"kind": "pod"}), '"Pod"'),
    "equal_object": (m.equal_object(POD | {"status": POD["status"] | {"phase": "RUNNING"}}), '"Running"'),
}


@pytest.mark.parametrize(("matcher", "spelling"), SLIPS.values(), ids=SLIPS)
def test_a_near_miss_fails_a_negation_and_offers_the_right_spelling(matcher, spelling):
    details = failure_of(lambda: expect(POD).not_to(matcher)).split("\n\n")[1]
    assert spelling in details


@pytest.mark.parametrize("matcher", [matcher for matcher, _ in SLIPS.values()], ids=SLIPS)
def test_a_near_miss_is_no_match_either(matcher):
    failure_of(lambda: expect(POD).to(matcher))


def never_in_history(matcher):
    with record(Scripted(POD)) as history:
        history.should_never(matcher)


NEGATIONS = {
    "not_": lambda matcher: expect(POD).to(m.not_(matcher)),
    "eventually": lambda matcher: eventually(Scripted(POD), timeout=0).should_not(matcher),
    "consistently": lambda matcher: consistently(lambda: POD, duration=0.01).should_not(matcher),
    "history": never_in_history,
    "selection": lambda matcher: eventually(ScriptedSelection([POD]), timeout=0).should_not(m.contain_element(matcher)),
    "have_each": lambda matcher: expect([POD]).to(m.have_each(m.not_(matcher))),
    "consist_of": lambda matcher: expect([POD, obj()]).not_to(m.consist_of(m.have_name("train"), matcher)),
    "list as a value": lambda matcher: expect([POD]).not_to([matcher]),
    "PyHamcrest": lambda matcher: hamcrest.assert_that(POD, hamcrest.not_(hamcrest.any_of(matcher))),
}


@pytest.mark.parametrize("negate", NEGATIONS.values(), ids=NEGATIONS)
def test_every_way_to_negate_tells_a_near_miss_from_a_difference(negate):
    negate(m.have_name("db"))
    assert "letter case" in failure_of(lambda: negate(m.have_name("WEB")))


EVENT = obj("Event") | {"reason": "BackOff", "message": "Pulling failed", "involvedObject": {"uid": "1"}}
REQUEST = dict.fromkeys(REQUEST_FIELDS) | {"verb": "patch", "kind": "Pod", "resource": "pods", "code": 409}
SECRET = obj("Secret") | {"data": {"login": base64.b64encode(b"hunter").decode()}}
OTHER_SUBJECTS = {
    "event reason": ([EVENT], m.have_event("Backoff")),
    "event message": ([EVENT], m.have_event(message="pulling")),
    "request kind": ([REQUEST], m.have_request("patch", "pod")),
    "resource for kind": ([REQUEST], m.have_request("patch", "pods")),
    "request code": ([REQUEST], m.have_request(code="409")),
    "API error": (api_error(name="web"), m.be_not_found_error(name="Web")),
    "metric name": ("errors_total 1", m.have_metric("erors_total")),
    "metric label": ('runs{result="error"} 1', m.have_metric("runs", labels={"Result": "error"})),
    "metric label value": ('runs{result="error"} 1', m.have_metric("runs", labels={"result": "Error"})),
    "secret not in base64": (SECRET, m.have_field("data.login", "hunter")),
    "zero as text": (obj("ConfigMap") | {"data": {"left": "0"}}, m.have_field("data.left", m.be_zero())),
    "typed object": (
        V1Pod(metadata=V1ObjectMeta(), status=V1PodStatus(phase="Failed")),
        m.have_field("status.phase", "failed"),
    ),
    "objects in a list": ([POD], [POD | {"kind": "pod"}]),
}


@pytest.mark.parametrize(("subject", "matcher"), OTHER_SUBJECTS.values(), ids=OTHER_SUBJECTS)
def test_near_misses_in_other_kubernetes_data_fail_a_negation(subject, matcher):
    failure_of(lambda: expect(subject).not_to(matcher))


ABSENCES = {
    "be_absent": m.have_field("status.phse", m.be_absent()),
    "be_absent of an item": m.have_field("status.conditions[type=ready]", m.be_absent()),
    "None": m.match_object({"spec": {"NodeName": None}}),
    "empty list": m.match_object({"metadata": {"finalizer": []}}),
    "label": m.have_label("App", m.be_absent()),
    "reject": m.have_field("status", m.match_keys({"Phase": m.reject()}, ignore_missing=True, ignore_extras=True)),
}


@pytest.mark.parametrize("matcher", ABSENCES.values(), ids=ABSENCES)
def test_a_misspelt_field_does_not_count_as_absent(matcher):
    assert "is there. Write that." in failure_of(lambda: expect(POD).to(matcher))


DIFFERENCES = {
    "another phase": m.have_phase("Pending"),
    "another number": m.have_field("spec.priority", "4"),
    "another name": m.have_name("web2"),
    "a value one letter off": m.have_field("spec.nodeName", "node-b"),
    "another condition": m.have_condition("PodScheduled"),
    "a slip that changes nothing": m.have_condition("resized"),
    "a slip beside a real difference": m.match_object({"Status": {"phase": "Failed"}}),
    "a numbered label": m.have_label("shard2", "a"),
    "a lettered label": m.have_label("team-b", "yes"),
    "a plural that is a field": m.have_existing_field("status.podIPs"),
    "a similar field": m.match_object({"spec": {"hostIPC": True}}),
    "a key beside its near neighbour": m.match_object({"spec": {"priority": 3, "priorty": 3}}),
    "a pattern about letter case": m.have_name(m.match_regexp("[A-Z]")),
    "more labels than these": m.have_field("metadata.labels", {"app": "web"}),
    "another quantity": m.have_field(f"{WEB}.resources.requests.memory", "2G"),
    "an owner of another group": m.be_owned_by(obj("Job") | {"apiVersion": "batch.volcano.sh/v1alpha1"}),
}


@pytest.mark.parametrize("matcher", DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_real_difference_or_absence_still_passes_without_a_warning(matcher):
    expect(POD).not_to(matcher)


@pytest.mark.parametrize(
    ("value", "other"),
    [("Failed", "failed"), (3, "3"), (True, "true"), ({"phase": 1}, {"Phase": 1}), (["A"], m.contain_element("a"))],
)
def test_plain_values_keep_plain_equality(value, other):
    expect(value).not_to(other)


def test_an_assertion_inside_a_predicate_compares_plain_values():
    expect(POD).to(m.satisfy(lambda pod: expect(pod["kind"]).not_to("pod") == "Pod"))


def test_a_key_that_may_be_a_slip_or_another_word_warns_on_the_users_line():
    with pytest.warns(RuntimeWarning, match="tiers is absent, but tier is there") as caught:
        expect(POD).not_to(m.have_label("tiers"))
    assert caught[0].filename == __file__


def test_waiting_for_such_a_key_to_appear_gives_no_warning():
    later = POD | {"metadata": {"name": "web", "labels": {"tiers": "2"}}}
    eventually(Scripted(POD, later)).should(m.have_label("tiers"))


def leaves(value, path=()):
    """Each scalar, with the keys and positions that lead to it."""
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, step))
    else:
        yield path, value


def nested(path, leaf, found):
    """The partial object that has only this leaf. Other items of a list are left open."""
    if not path:
        return leaf
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return {step: nested(rest, leaf, next(found[key] for key in found if key.lower() == step.lower()))}
    return [nested(rest, leaf, item) if index == step else m.ignore() for index, item in enumerate(found)]


def as_text(path):
    return "".join(f"[{step}]" for step in path)


def claims(path, leaf):
    """Ways to say that POD has this leaf at this path."""
    yield m.match_object(nested(path, leaf, POD))
    yield m.have_field(as_text(path), leaf)
    yield m.have_field(as_text(path), m.be_element_of("something else", leaf))
    if len(path) > 1:
        last = path[-1]
        has_leaf = m.contain_elements(leaf) if isinstance(last, int) else m.have_key_with_value(last, leaf)
        yield m.have_field(as_text(path[:-1]), has_leaf)
    if path[:2] == ("metadata", "labels"):
        yield m.have_label(path[2], leaf)


def with_slip(rng, path, leaf):
    """Change the case of one letter in a key or in the value, or swap a number for its text or the reverse."""
    parts = [*path, leaf]
    index = rng.choice([at for at, part in enumerate(parts) if isinstance(part, str) or at == len(path)])
    part = parts[index]
    letters = [found.start() for found in re.finditer("[A-Za-z]", part)] if isinstance(part, str) else []
    if letters:
        at = rng.choice(letters)
        parts[index] = part[:at] + part[at].swapcase() + part[at + 1 :]
    else:
        parts[index] = int(part) if isinstance(part, str) and part.isdigit() else str(part)
    return tuple(parts[:-1]), parts[-1]


def negation_passes(subject, matcher):
    """As `expect(subject).not_to(matcher)`, without the time that it takes to write each failure."""
    try:
        return judge_subject(m.not_(matcher), subject).holds is True
    except MatcherMisuse:
        return False


WRAPPERS = [
    lambda claim: (POD, claim),
    lambda claim: (POD, m.satisfy_any(m.have_name("other"), claim)),
    lambda claim: (POD, m.satisfy_all(claim, m.have_name("web"))),
    lambda claim: (POD, m.not_(m.not_(claim))),
    lambda claim: ([POD], m.have_each(claim)),
    lambda claim: ([POD, POD], m.consist_of(claim, m.have_name("web"))),
    lambda claim: ([POD], m.contain_elements(claim)),
]


def test_no_single_slip_turns_a_failing_negation_into_a_pass():
    rng = random.Random(4)
    facts = list(leaves(POD))
    for _ in range(600):
        path, leaf = rng.choice(facts)
        wrap = rng.choice(WRAPPERS)
        assert not negation_passes(*wrap(rng.choice(list(claims(path, leaf)))))
        slipped = rng.choice(list(claims(*with_slip(rng, path, leaf))))
        assert not negation_passes(*wrap(slipped)), f"not_to({slipped})"


def test_the_same_claims_with_another_value_do_pass_when_negated():
    for path, _ in leaves(POD):
        assert all(negation_passes(POD, claim) for claim in claims(path, "other")), path


@pytest.mark.parametrize("unless", [m.have_phase("running"), m.have_condition("ready")], ids=str)
def test_a_near_miss_in_unless_ends_the_wait(unless):
    wait = eventually(Scripted(POD, obj(status={"phase": "Done"})), unless=unless)
    assert "but for its spelling" in failure_of(lambda: wait.should(m.have_phase("Done")))


def test_an_unless_that_is_undecided_for_another_reason_does_not_end_the_wait():
    eventually(Scripted(obj(), POD), unless=m.have_phase("Failed")).should(m.have_phase("Running"))
