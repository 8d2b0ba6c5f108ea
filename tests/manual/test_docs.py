import inspect
import re
import shlex
import warnings
from importlib import import_module

import matplotlib.pyplot as plt
import pytest

import sklattn
from sklattn._cli.main import main
from sklattn._embeddings.encoder.loading import load_encoder
from tests.helpers import KINDS, ROOT

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_block(page, language, code, names):
    """Of the shell's commands, only those of two pages have their files."""
    if language == "sh":
        if page.name in ("getting-started.md", "routing.md") and code.startswith("sklattn "):
            for line in code.replace("\\\n", "").splitlines():
                with warnings.catch_warnings(action="default"):  # which the command prints
                    status = main(shlex.split(line, comments=True)[1:])
                assert status == (3 if line.endswith("# exits with 3") else 0)
        return
    for name in re.findall(r'encoder="(hf://.*?)"', code):
        try:
            load_encoder(name)
        except OSError as error:
            pytest.skip(f"the hub cannot be reached: {error}")
    exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    text = text.replace("cv=4, n_jobs=2", "cv=2")  # a grid that would take a minute
    blocks, names = BLOCK.findall(text), {}
    assert blocks
    for language, code in blocks:
        run_block(page, language, code, names)
    plt.close("all")


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   (\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    modules = [sklattn, *(import_module(f"sklattn.{name}") for name in sklattn._MODULES)]
    assert sorted(listed) == sorted(name for module in modules for name in module.__all__)


def test_a_docstring_leads_with_five_parameters(kind):
    main_part, _ = inspect.getdoc(KINDS[kind]).split("Other Parameters")
    assert len(re.findall(r"^\w+ : ", main_part, re.MULTILINE)) == 5
