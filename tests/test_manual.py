"""The code in the README, the docs, the vignettes and the docstrings all runs."""

import builtins
import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import subprocess
import sys
import tomllib
from itertools import chain

import numpy as np
import pandas as pd
import pytest
from support import ROOT, quiet

import recipes_py
from recipes_py.catalog import STEP_TAGS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [module.name for module in pkgutil.walk_packages(recipes_py.__path__, "recipes_py.")]


with_output = runpy.run_path(str(ROOT / "tools" / "run_pages.py"))["with_output"]
NUMBER = re.compile(r"-?\d+\.\d+")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_a_page_shows_what_its_code_prints(page):
    shown = page.read_text(encoding="utf-8")
    with quiet():
        real = with_output(shown)
    assert NUMBER.sub("0", real).split() == NUMBER.sub("0", shown).split()
    # Another version of a library can move the last digit, or a booster's score.
    ours, theirs = (list(map(float, NUMBER.findall(each))) for each in (real, shown))
    assert ours == pytest.approx(theirs, rel=0.02, abs=0.011)


@pytest.mark.parametrize("script", sorted((ROOT / "vignettes").glob("*.py")), ids=lambda p: p.name)
def test_vignette(script, tmp_path, capsys):
    with quiet():
        runpy.run_path(str(script), run_name="__main__")
    assert list((tmp_path / "figures").glob("*.png"))
    if script.name == "pcr.py":
        assert "236.5880314  10 15.16801835" in capsys.readouterr().out


def test_docstring_examples():
    names = {"np": np, "pd": pd, **{name: getattr(recipes_py, name) for name in dir(recipes_py)}}
    outcomes = [
        doctest.testmod(importlib.import_module(name), extraglobs=names) for name in MODULES
    ]
    assert sum(outcome.attempted for outcome in outcomes) > 10
    assert not any(outcome.failed for outcome in outcomes)


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"^python3 .*pytest$", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert command[0] in (ROOT / ".ci" / "run").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_tests_the_lowest_versions_that_are_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [
        v for k, v in project["optional-dependencies"].items() if k not in ("test", "lint", "docs")
    ]
    pins = (ROOT / ".ci" / "lowest.txt").read_text(encoding="utf-8").replace(".0.*", ".*")
    for requirement in chain(project["dependencies"], *extras):
        name, version = re.sub(r"\[.*\]|[;,]<?.*", "", requirement).split(">=")
        assert f"\n{name}=={version}.*\n" in pins


def test_every_public_name_has_a_docstring():
    assert [name for name in recipes_py.__all__ if not getattr(recipes_py, name).__doc__] == []


@pytest.mark.parametrize("name", recipes_py.__all__)
def test_models_and_resamplers_describe_their_arguments_and_have_an_example(name):
    made = inspect.unwrap(getattr(recipes_py, name))
    if inspect.isfunction(made) and made.__module__.split(".")[1] in ("models", "resampling"):
        assert ">>>" in made.__doc__
        for argument in inspect.signature(made).parameters:
            assert re.search(rf"^ +\**{argument}: ", made.__doc__, re.MULTILINE), argument


def test_the_page_of_steps_lists_them_all():
    page = (ROOT / "docs" / "steps.md").read_text(encoding="utf-8")
    assert [name for name in STEP_TAGS if f"`{name}`" not in page] == []


def test_a_star_import_shadows_no_builtin_and_loads_no_slow_library():
    assert not set(recipes_py.__all__) & set(dir(builtins))
    code = "from recipes_py import *; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"sklearn", "scipy", "matplotlib", "joblib", "narwhals"}
    assert not slow & set(loaded.stdout.split())
