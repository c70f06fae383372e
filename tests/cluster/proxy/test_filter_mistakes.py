"""Ways to select requests that would select all of them or none, whatever the controller does."""

import pytest

from kubeproof import matchers as m
from kubeproof.cluster._proxy.log import Log, Requests
from kubeproof.cluster._proxy.request_filter import RequestFilter


async def never(_):
    return False


@pytest.mark.parametrize("terms", [{"where": never}, {"where": m.have_len(1)}, {"name": m.have_prefix("a")}])
def test_a_term_of_the_wrong_type_is_refused(terms):
    with pytest.raises(TypeError, match=f"{next(iter(terms))}= takes"):
        RequestFilter(terms)


def test_a_subresource_in_capitals_is_refused():
    with pytest.raises(ValueError, match="Did you mean status"):
        RequestFilter({"subresource": "Status"})


def test_recorded_requests_are_neither_true_nor_false():
    with pytest.raises(TypeError, match="neither true nor false"):
        assert Requests(Log(), RequestFilter({}), 0)
