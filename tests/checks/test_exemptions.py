"""What --ignore and --shared match."""

import pytest

from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import flatten
from kubeproof.conformance._checks.keys import Key

TOY = {
    "apiVersion": "zoo.example.com/v1",
    "kind": "Toy",
    "metadata": {"name": "top", "annotations": {"example.com/x": "annotation", "example.com/xy": "other"}},
    "spec": {
        "args": ["first", "second"],
        "containers": [{"name": "main", "image": "one"}, {"name": "side", "image": "two", "port": 80}],
    },
}


def values_hidden_by(entry):
    def values(exemptions):
        return {it for value in flatten(TOY, exemptions).values() for it in (value if type(value) is list else [value])}

    exemptions = Exemptions(ignore=[entry])
    return values(Exemptions()) - values(exemptions), exemptions.unmatched()


@pytest.mark.parametrize(
    ("entry", "hidden"),
    [
        ("metadata.annotations[example.com/x]", {"annotation"}),
        ('metadata.annotations["example.com/x"]', {"annotation"}),
        (".metadata.annotations['example.com/x']", {"annotation"}),
        ("metadata.annotations.example.com/x", {"annotation"}),
        ("metadata.annotations[example.com/*]", {"annotation", "other"}),
        ("Toy:metadata.annotations[example.com/x]", {"annotation"}),
        ("Toy.zoo.example.com:spec.args", {"first", "second"}),
        ("spec.args[1]", {"second"}),
        ("spec.containers[0].image", {"one"}),
        ("spec.containers[-1].image", {"two"}),
        ("spec.containers[*].image", {"one", "two"}),
        ("spec.containers[name=side].image", {"two"}),
        ('spec.containers[name="side"].image', {"two"}),
        ("spec.containers[port=80].image", {"two"}),
    ],
)
def test_an_entry_hides_the_fields_that_it_names(entry, hidden):
    assert values_hidden_by(entry) == (hidden, [])


@pytest.mark.parametrize(
    "entry", ["metadata.annotations[example.com/z]", "spec.args[2]", "Toy.other.example.com:spec", "Park:spec", "spek"]
)
def test_an_entry_that_matches_nothing_is_pointed_out(entry):
    assert values_hidden_by(entry) == (set(), [f"--ignore={entry} matched no field."])


@pytest.mark.parametrize(
    ("entry", "matches"),
    [("Toy", True), ("Toy/t*", True), ("Toy.zoo.example.com/top", True), ("Toy.example.org", False), ("Toy/x", False)],
)
def test_a_shared_child_is_named_by_kind_group_and_name(entry, matches):
    exemptions = Exemptions(shared=[entry])

    assert exemptions.is_shared(Key.of(TOY)) is matches
    assert exemptions.unmatched() == ([] if matches else [f"--shared={entry} matched no child."])
