import pytest

from kubeproof._formats.paths import Select, format_path, parse_path


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("status.phase", ("status", "phase")),
        ("containers[-1].image", ("containers", -1, "image")),
        ("conditions[type=Ready].reason", ("conditions", Select("type", "Ready"), "reason")),
        ("annotations[example.com/x]", ("annotations", "example.com/x")),
        ('data["x] y"]', ("data", "x] y")),
    ],
)
def test_a_path_is_parsed_and_written_back(text, steps):
    assert parse_path(text) == steps
    assert format_path(steps) == text


@pytest.mark.parametrize("text", ["", "a..b", "a[", "{.status.phase}", "items.*.name", None])
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="Write one like"):
        parse_path(text)
