import pytest
import yaml

from kubeproof.cluster import ManifestError, load_manifests


def manifest(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n"


def names(path):
    return [obj["metadata"]["name"] for obj in load_manifests(path)]


def test_a_folder_is_read_in_order_and_not_below(tmp_path):
    (tmp_path / "below.yaml").mkdir()
    for name in ("b.yml", "a.yaml", "c.json", "d.txt", "below.yaml/e.yaml"):
        (tmp_path / name).write_text(manifest(name[0]))
    (tmp_path / "empty.yaml").write_text("# nothing yet\n")
    assert names(tmp_path) == ["a", "b", "c"]
    assert names(str(tmp_path / "d.txt")) == ["d"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "m.yaml: it holds no objects"),
        ("---\n# note\n---\n", "m.yaml: it holds no objects"),
        ("apiVersion: v1\nkind: List\nitems: []", "m.yaml: it holds no objects"),
        (manifest("a") + "---\napiVersion: v1\n", "m.yaml:5: the document needs `kind`"),
        ("kind: Pod\napiVersion: 1", "m.yaml:1: the document needs `apiVersion`, as text"),
        ("- kind: Pod", "m.yaml:1: the document must be an object .* but is a list"),
        ("apiVersion: v1\nkind: Pod\nmetadata: {labels: {gpu: yes}}", r"labels\['gpu'\] that is not text; put it in"),
        ("hello", "but is a scalar"),
        ("apiVersion: v1\nkind: Pod\nmetadata: x", "`metadata` that is not a mapping"),
        ("apiVersion: v1\nkind: List\nitems: 3", "`items` that are not a list"),
        ("apiVersion: v1\nkind: List\nitems: [{kind: Pod}]", r"items\[0\] needs `apiVersion`"),
    ],
)
def test_what_is_no_object_is_refused(tmp_path, text, message):
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(ManifestError, match=message):
        load_manifests(tmp_path / "m.yaml")


def test_a_folder_without_manifests_says_what_is_read(tmp_path):
    with pytest.raises(ManifestError, match="files directly inside it"):
        load_manifests(tmp_path)


def test_a_missing_file_gets_a_suggestion(tmp_path):
    (tmp_path / "queue.yaml").touch()
    with pytest.raises(ManifestError, match=r"queue\.yml: No such file or directory\. Did you mean queue\.yaml\?"):
        load_manifests(tmp_path / "queue.yml")


def test_an_endless_file_is_refused():
    with pytest.raises(ManifestError, match="larger than the limit"):
        load_manifests("/dev/zero")


@pytest.mark.parametrize("rest", ["kind: Secret\n  oops: x", "apiVersion: v1", "kind: [Secret"])
def test_pytest_shows_no_secret_data_for_a_broken_file(tmp_path, rest):
    (tmp_path / "m.yaml").write_text(f"stringData: {{a: hunter2}}\n{rest}\n")
    with pytest.raises(ManifestError) as caught:
        load_manifests(tmp_path / "m.yaml")
    caught.traceback = caught.traceback[1:]
    assert "hunter2" not in str(caught.getrepr(funcargs=True, showlocals=True))


def test_the_largest_upstream_crd_is_read_whole(shared):
    path = shared / "upstream/kueue/workloads.yaml"
    assert load_manifests(path) == [yaml.load(path.read_bytes(), yaml.CSafeLoader)]
