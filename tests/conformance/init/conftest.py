import tomllib

import pytest

from kubeproof.conformance._cli import main
from tests.conformance.init.projects import write


class Initialised:
    def __init__(self, folder, status, output):
        self.folder, self.status, self.output = folder, status, output

    def text(self, name):
        return (self.folder / name).read_bytes().decode()

    @property
    def settings(self):
        return tomllib.loads(self.text("implementation.toml"))

    @property
    def deployment(self):
        [table] = self.settings["deployments"].values()
        return table


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Run `kubeproof init` in a folder with these files."""

    def run(files):
        write(tmp_path, files)
        monkeypatch.chdir(tmp_path)
        status = main(["init"])
        return Initialised(tmp_path, status, "".join(capsys.readouterr()))

    return run
