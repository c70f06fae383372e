import pytest

from kubeproof.conformance._report.requirements import (
    FILE_NAME,
    Requirement,
    RequirementsError,
    find_suite_folder,
    load_suite,
)
from tests.conformance.gate.tiny_suite import REQUIREMENTS


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / FILE_NAME).write_text(REQUIREMENTS, encoding="utf-8-sig", newline="\r\n")
    suite = load_suite(tmp_path)
    assert suite.requirements["A-2"] == Requirement("A", "extended", "Two MUST hold.")
    assert [feature.title for feature in suite.features.values()] == ["Apples", "B"]


def test_the_nearest_file_above_governs(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / FILE_NAME).touch()
    (tmp_path / "inner" / FILE_NAME).touch()
    assert find_suite_folder(tmp_path / "inner/deep") == tmp_path / "inner"
    assert find_suite_folder(tmp_path / "other") == tmp_path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("title", "titel", r"features\.A\.titel is not a valid key\. Did you mean title\?"),
        ('"extended"', '"extend"', r"A-2\.level is 'extend'.* Did you mean extended\?"),
        ('"1.0"', "1.0", "version must be given, as text"),
        ('name = "tiny"', "", "name must be given"),
        ('name = "tiny"', "format = 2", "format, 2, is newer.*upgrade kubeproof"),
        ("B-1", "A-1", "A-1 is declared in both A and B"),
        ("B-1", '"B 1"', "'B 1' in features.B.requirements is not an id"),
        ("[features.B]", "[features.C]\n[features.B]", "features.C.requirements must hold one or more tables"),
        ("[features.B]", "[features.B", "line 8"),
        pytest.param('"tiny"', "[" * 5000, "nested|nesting", id="nesting"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / FILE_NAME).write_text(REQUIREMENTS.replace(old, new))
    with pytest.raises(RequirementsError, match=f"{FILE_NAME}: .*({message})"):
        load_suite(tmp_path)
