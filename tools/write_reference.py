"""Write `docs/reference.md` from the docstrings: `python tools/write_reference.py`."""

import inspect
from pathlib import Path

import recipes_py
from recipes_py.analysis.latent_regression import LatentRegression
from recipes_py.analysis.linear_model import LinearModel
from recipes_py.analysis.principal_components import Prcomp
from recipes_py.metrics.base import Metric
from recipes_py.metrics.confusion import ConfusionMatrix
from recipes_py.models.core.model_fit import ModelFit
from recipes_py.params.parameter import ParameterSet
from recipes_py.recipes.transformer import RecipeTransformer
from recipes_py.resampling.validation_splits import ValidationSplit
from recipes_py.testing import assert_valid_step
from recipes_py.tuning.results import LastFit
from recipes_py.tuning.searches.nested import NestedResults

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference.md"

# By the package's layer, in the order that a script meets them.
SECTIONS = {
    "datasets rng": "Data and seeds",
    "recipes": "Recipes and their steps",
    "columns": "Selectors and case weights",
    "models": "Models",
    "workflows fitting": "Workflows",
    "resampling": "Resampling",
    "params": "Parameters and grids",
    "metrics": "Metrics",
    "tuning": "Results",
    "analysis": "PCA and regression in one call",
    "steps testing": "Your own steps",
    "errors": "Errors and warnings",
}
RETURNED = [
    *(LatentRegression, LinearModel, Prcomp, ConfusionMatrix, ModelFit, ParameterSet),
    *(RecipeTransformer, ValidationSplit, NestedResults, LastFit, assert_valid_step),
]
# What the package calls on a step, a parameter set or a matrix, and users need not know.
INTERNAL = "arguments code name of sized"


def signature(function):
    """The parameters and their defaults, without the annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def entry(level, title, value, call=""):
    paragraphs = [
        f"```pycon\n{each}\n```" if each.startswith(">>>") else each
        for each in inspect.getdoc(value).split("\n\n")
    ]
    lead = [f"`{title.rpartition('.')[2]}{call}`"] if call else []
    return "\n\n".join([f"{'#' * level} {title}", *lead, *paragraphs]) + "\n"


def entries(name, value):
    if isinstance(value, Metric):
        options = "".join(f", {each}={getattr(value, each)!r}" for each in value.option_names)
        yield entry(3, name, value, f"(data, truth, estimate, *, by=None, na_rm=True{options})")
    elif not inspect.isclass(value):
        yield entry(3, name, value, signature(value))
    else:
        yield entry(3, name, value)
        own = [each for each in value.__mro__ if each is value or each.__name__ == "StepMethods"]
        for member in (each for kind in own for each in list(vars(kind)) if each[0] != "_"):
            found = getattr(value, member)
            if inspect.isfunction(found) and found.__doc__ and member not in INTERNAL.split():
                yield entry(4, f"{name}.{member}", found, signature(found))
            elif isinstance(found, property) and found.__doc__ and member not in INTERNAL.split():
                yield entry(4, f"{name}.{member}", found)


def page_text():
    public = {name: getattr(recipes_py, name) for name in recipes_py.__all__}
    public |= {each.__name__: each for each in RETURNED}
    parts = ["# Reference\n\nWritten from the docstrings by `python tools/write_reference.py`.\n"]
    for layers, title in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name in sorted(public, key=lambda name: (name[0].isupper(), name)):
            if public[name].__module__.split(".")[1] in layers.split():
                parts += entries(name, public[name])
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
