import importlib
import pkgutil
import re

import attrs
import numpy as np
import pytest
from step_cases import CASES, reads_tokens, step_data, with_step
from support import reference

import recipes_py.steps
from recipes_py import *
from recipes_py.catalog import STEP_TAGS
from recipes_py.testing import assert_valid_step

SIZES = ends_with("_mm")
READ_OTHER_ROWS = (
    "arrange downsample impute_roll lag profile sample shuffle slice smote upsample window"
)


def test_every_step_is_a_method_and_has_a_case():
    modules = pkgutil.walk_packages(recipes_py.steps.__path__, "recipes_py.steps.")
    found = {
        member.name()
        for module in modules
        for name, member in vars(importlib.import_module(module.name)).items()
        if re.match("(Step|Check)[A-Z]", name)
    }
    assert found == set(STEP_TAGS) == {*CASES, "step_umap"}


def test_every_current_step_of_r_is_here():
    assert len(names := reference("tools")["steps"]) == 88 + 5
    assert [name for name in names if not hasattr(Recipe, name)] == []


# The check gives a step the frame's own columns, which are never tokens.
@pytest.mark.parametrize("name", [name for name in CASES if not reads_tokens(name)])
def test_step_conforms(name):
    data, alone = step_data(48), name.removeprefix("step_") not in READ_OTHER_ROWS.split()
    if name == "step_smote":
        data = step_data(48, kinds=("x",))
    assert_valid_step(with_step(name, data).steps[0], data, outcome="y", independent_rows=alone)


@attrs.frozen(kw_only=True, eq=False)
class FittedFaulty(FittedStep):
    fault: str
    mean: float

    def bake(self, x):
        if self.fault == "batch":
            return x - x.mean()
        if self.fault == "empty":
            return x + 0 * np.nanmax(x.to_numpy())
        return x - self.mean


@attrs.frozen(kw_only=True)
class StepFaulty(Step):
    fault: str
    row_wise = True

    def prep(self, x, context):
        return FittedFaulty(columns=tuple(x), fault=self.fault, mean=x.mean().mean())


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        ("batch", "whatever rows are baked with it"),
        ("empty", "bake 0 row"),
        ("claim", "being row_wise"),
    ],
)
def test_the_check_catches_faults(penguins, fault, rule):
    with pytest.raises(AssertionError, match=rule):
        assert_valid_step(StepFaulty(terms=SIZES, fault=fault), penguins)
