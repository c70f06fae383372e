"""Mistakes with real handles and selections that would let a test pass whatever the server holds."""

import inspect
from functools import partial

import hamcrest
import pytest

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, consistently, eventually, expect, record
from tests.objects import config_map

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

UNREAD = {
    "handle": lambda kube, _: kube.ref("ConfigMap", "never-made"),
    "handle on an existing object": lambda kube, _: kube.ref("ConfigMap", "a"),
    "handle from before the call": lambda _, created: created,
    "selection": lambda kube, _: kube.all("ConfigMap"),
    "list of handles": lambda kube, _: [kube.ref("ConfigMap", "never-made")],
}


@pytest.mark.parametrize("build", UNREAD.values(), ids=UNREAD)
def test_a_function_that_returns_an_unread_subject_has_not_succeeded(kube, build):
    subject = partial(build, kube, kube.create(config_map("a")))
    for matcher in (m.succeed(), m.not_(m.have_occurred()), m.not_(m.be_not_found_error())):
        with pytest.raises(MatcherMisuse, match="without reading it"):
            eventually(subject).should(matcher)


def test_a_function_that_creates_or_applies_succeeds(kube):
    assert eventually(lambda: kube.create(config_map("a"))).should(m.succeed()).name == "a"
    expect(lambda: kube.apply([config_map("a"), config_map("b")])).to(m.succeed())


@pytest.mark.parametrize(
    "use",
    [lambda it: it.get(), lambda it: it.patch({}), lambda it: eventually(it).should(m.have_name("a"))],
    ids=["get", "patch", "wait"],
)
def test_a_function_that_uses_the_handle_that_it_returns_succeeds(kube, use):
    kube.create(config_map("a"))

    def check():
        use(handle := kube.ref("ConfigMap", "a"))
        return handle

    expect(check).to(m.succeed())


def test_a_function_that_writes_and_returns_another_subject_gets_a_warning(kube):
    def submit():
        kube.create(config_map("a"))
        return kube.all("Pod")

    with pytest.warns(RuntimeWarning, match="without reading it"):
        expect(submit).to(m.succeed())


def test_an_unread_handle_that_is_not_none_gets_a_warning(kube):
    with pytest.warns(RuntimeWarning, match="never read"):
        eventually(lambda: kube.ref("ConfigMap", "never-made")).should_not(m.be_none())


def test_asserting_a_handle_warns_on_that_line(kube):
    with pytest.warns(RuntimeWarning, match="always true") as caught:
        assert kube.ref("ConfigMap", "never-made")
    assert (caught[0].filename, caught[0].lineno) == (__file__, inspect.currentframe().f_lineno - 1)


def test_asserting_a_handle_that_was_created_earlier_warns(kube):
    handle = kube.create(config_map("a"))
    with pytest.warns(RuntimeWarning, match="always true"):
        assert handle


def test_checking_a_handle_for_none_and_asserting_a_creation_do_not_warn(kube):
    handle = kube.ref("ConfigMap", "never-made")
    name = handle.name if handle else None
    assert name == "never-made"
    assert kube.create(config_map("a"))


def test_comparing_an_unread_subject_with_data_warns(kube):
    handle, selection = kube.create(config_map("a")), kube.all("ConfigMap")
    with pytest.warns(RuntimeWarning, match="equals no list"):
        assert selection != []
    with pytest.warns(RuntimeWarning, match="equals no dict"):
        assert handle not in selection.get()


async def never(_):
    return False


def never_yields(_):
    yield False


class NeverWhenCalled:
    async def __call__(self, _):
        return False


FILTERS = {
    "async function": never,
    "partial of an async function": partial(never),
    "async callable": NeverWhenCalled(),
    "returns a coroutine": lambda obj: never(obj),
    "generator function": never_yields,
    "returns a generator": lambda obj: (key == "x" for key in obj),
    "returns a matcher": lambda _: m.have_name("x"),
    "returns a PyHamcrest matcher": lambda _: hamcrest.has_key("x"),
    "returns a method": lambda obj: obj["metadata"]["name"].isdigit,
    "is a matcher": m.have_name("x"),
}


@pytest.mark.parametrize("where", FILTERS.values(), ids=FILTERS)
def test_a_filter_that_would_select_everything_is_refused(kube, where):
    kube.create(config_map("a"))
    with pytest.raises(TypeError, match="where="):
        kube.all("ConfigMap", where=where).get()
    with pytest.raises(TypeError, match="where="):
        consistently(kube.all("ConfigMap", where=where)).should_not(m.be_empty())
    with pytest.raises(TypeError, match="where="), record(kube.all("ConfigMap", where=where)):
        pass


def test_a_filter_that_returns_a_handle_is_refused(kube):
    kube.create(config_map("a"))
    with pytest.raises(TypeError, match="returned a Handle"):
        kube.all("ConfigMap", where=lambda obj: kube.ref("Secret", obj["metadata"]["name"])).get()


def test_a_filter_may_return_any_ordinary_value(kube):
    kube.apply([config_map("a", data={"k": "v"}), config_map("b")])
    expect(kube.all("ConfigMap", where=lambda obj: obj.get("data", {}).get("k"))).to(m.consist_of(m.have_name("a")))


@pytest.mark.parametrize("change", [never, lambda obj: never(obj)])
def test_an_async_update_is_refused(kube, change):
    with pytest.raises(TypeError, match=r"update\(\)"):
        kube.create(config_map("a")).update(change)


BAD_ARGUMENTS = {
    "no apiVersion": lambda kube: kube.create({"kind": "ConfigMap"}),
    "missing file": lambda kube: kube.apply("no-such-file.yaml"),
    "impossible name": lambda kube: kube.ref("ConfigMap", "a/b").get(),
    "impossible label": lambda kube: kube.all("ConfigMap", labels={"a": "b c"}).get(),
    "ignored status": lambda kube: kube.ref("Pod", "a").patch({"status": {}}),
}


@pytest.mark.parametrize("call", BAD_ARGUMENTS.values(), ids=BAD_ARGUMENTS)
def test_our_own_argument_error_is_not_the_failure_that_a_test_expects(kube, call):
    named = expect(partial(call, kube)).to(m.match_error(ValueError))
    with pytest.raises(type(named)):
        expect(partial(call, kube)).to(m.have_occurred())


def test_a_refusal_by_the_server_has_occurred(kube):
    expect(lambda: kube.create(config_map("Bad_Name"))).to(m.have_occurred())
