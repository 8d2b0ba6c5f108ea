import shlex

import pytest

from sklattn._cli.main import main
from tests.cli.helpers import tickets


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with tickets.csv, and returns what it prints or its one error.

    `fails` may be the exit status.
    """
    monkeypatch.chdir(tmp_path)
    tickets().to_csv("tickets.csv", sep=";", index=False)

    def run(command, fails=False):
        capsys.readouterr()
        status = main(shlex.split(command))
        printed = capsys.readouterr()
        assert status == int(fails), printed.err
        run.warnings = printed.err
        assert fails != 1 or printed.err.count("\n") == 1
        return printed.err if fails == 1 else printed.out

    return run
