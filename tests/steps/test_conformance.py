import attrs
import numpy as np
import pytest

from recipes_py import *
from recipes_py.testing import assert_valid_step

SIZES = ends_with("_mm")


def double_mass(frame):
    return 2 * frame["body_mass_g"]


CASES = {
    "step_center": lambda r: r.step_center(SIZES),
    "step_dummy": lambda r: r.step_dummy(all_nominal()),
    "step_log": lambda r: r.step_log(SIZES, base=2, offset=1),
    "step_mutate": lambda r: r.step_mutate(twice=double_mass),
    "step_naomit": lambda r: r.step_naomit(SIZES),
    "step_normalize": lambda r: r.step_normalize(SIZES),
    "step_novel": lambda r: r.step_novel(all_nominal()),
    "step_pca": lambda r: r.step_pca(SIZES, num_comp=2),
    "step_rename": lambda r: r.step_rename(kind="species"),
    "step_rename_at": lambda r: r.step_rename_at(SIZES, fn=str.upper),
    "step_rm": lambda r: r.step_rm(SIZES),
    "step_scale": lambda r: r.step_scale(SIZES),
    "step_zv": lambda r: r.step_zv(everything()),
}


@pytest.mark.parametrize("name", CASES)
def test_step_conforms(name, penguins):
    assert_valid_step(CASES[name](recipe(penguins)).steps[0], penguins)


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
