"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
BLOCK = re.compile(r'^```(?P<language>\w+)(?: title="(?P<title>[^"]+)")?\n(?P<text>.*?)^```$', re.MULTILINE | re.DOTALL)


def files_of(page):
    """A block with a title is that file. The other `python` blocks are one test file together; `py` ones do not run."""
    files = {}
    for block in BLOCK.finditer(page.read_text()):
        if name := block["title"] or (block["language"] == "python" and "test_page.py"):
            files[name] = files.get(name, "") + block["text"] + "\n"
    return files


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def kept_cluster(tmp_path_factory):
    variables = {"KUBEPROOF_STATE_DIR": str(tmp_path_factory.mktemp("state"))}
    yield variables
    subprocess.run([sys.executable, "-m", "kubeproof.conformance", "down"], env=os.environ | variables, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if files_of(page)], ids=name_of)
def test_the_examples_pass(page, tmp_path, run_pytest, kept_cluster):
    for name, text in files_of(page).items():
        (tmp_path / name).write_text(text)
    result = run_pytest("--kube-keep", "-W", "error::kubeproof.cluster.CleanupWarning", cwd=tmp_path, env=kept_cluster)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "skipped" not in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_every_example_has_a_readme():
    folders = [it for it in (ROOT / "examples").iterdir() if it.is_dir() and not it.name.startswith((".", "_"))]
    assert folders
    assert [folder.name for folder in folders if not (folder / "README.md").is_file()] == []
