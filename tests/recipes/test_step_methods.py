"""What every `step_*` method shows in help(), and what it makes of R's arguments."""

import inspect
import pydoc
import re

import pandas as pd
import pytest

from recipes_py import *
from recipes_py.catalog import STEP_TAGS, class_of

PETS = pd.DataFrame({"pet": ["cat", "dog", "dog"], "x": [1.0, 2.0, 4.0]})


def described(doc):
    section = inspect.cleandoc(doc).partition("\nArgs:\n")[2].partition("\n\n")[0]
    return dict(re.findall(r"^    \**(\w+): (.*(?:\n     .*)*)", section, re.MULTILINE))


@pytest.mark.parametrize("name", STEP_TAGS)
def test_a_step_describes_its_arguments_and_has_an_example(name):
    method = getattr(Recipe, name)
    parameters = dict(list(inspect.signature(method).parameters.items())[1:])
    entries = described(method.__doc__)
    assert list(entries) == list(parameters)
    assert set(described(class_of(STEP_TAGS[name]).__doc__)) <= set(parameters)
    for argument, parameter in parameters.items():
        if argument != "transformer":
            assert ("tune()" in entries[argument]) == ("Tune" in parameter.annotation), argument
    examples = method.__doc__.partition("\nExamples:\n")[2]
    assert ">>>" in examples
    assert f".{name}(" in examples


@pytest.mark.parametrize("holder", [recipe, Recipe, recipe(data=PETS)], ids=["f", "class", "one"])
def test_help_shows_the_signature_arguments_and_example(holder):
    shown = pydoc.plain(pydoc.render_doc(holder.step_dummy))
    for part in ["step_dummy(", "one_hot: 'bool' = False", "*terms: The columns", ">>> "]:
        assert part in shown


def test_a_step_needs_a_recipe():
    with pytest.raises(ArgumentTypeError, match=r"recipe\(formula, data\).step_pca"):
        recipe.step_pca("x")


def test_an_argument_that_changes_no_result_is_checked_and_accepted():
    start = recipe(data=PETS)
    assert start.step_regex("pet", perl=True).steps == start.step_regex("pet").steps
    with pytest.raises(ArgumentError, match="step_regex: `perl` must be"):
        start.step_regex("pet", perl="yes")


@pytest.mark.parametrize(
    ("step", "given", "hint"),
    [
        ("pca", {"options": {"center": True, "scale.": True}}, ": center=True, scale=True."),
        ("pca", {"options": {"retx": True}}, "plain keywords. It takes 'num_comp'"),
        ("pca", {"scale_": True}, "spelled `scale`"),
        ("profile", {"grid": {"pctl": False, "len": 5}}, ": pctl=False, len=5."),
        ("ns", {"Boundary.knots": [0, 1]}, "spelled `Boundary_knots`"),
        ("center", {"na.rm": True}, "spelled `na_rm`"),
        ("center", {"trained": False}, "leave it out"),
        ("center", {"means": [1]}, "leave it out"),
        ("log", {"columns": ["x"]}, "columns first"),
        ("log", {"sparse": "no"}, "mostly zeros"),
        ("log", {"bse": 2}, "Did you mean 'base'"),
        ("impute_bag", {"seed_val": 1}, "spelled `seed`"),
        ("classdist", {"class": "pet"}, "spelled `class_`"),
        ("date", {"locale": "fr"}, "always English"),
    ],
)
def test_an_argument_of_rs_is_refused_with_the_way_here(step, given, hint):
    with pytest.raises(ArgumentTypeError, match=f"step_{step}: .*{re.escape(hint)}"):
        getattr(recipe(data=PETS), f"step_{step}")("x", **given)
