"""`load()`, for what `save()` wrote."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from recipes_py.errors import StorageError
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.recipes.fitted import FittedRecipe
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.storage.archive import FilePath
from recipes_py.storage.objects import SavedAsItself, load_object

if TYPE_CHECKING:
    from recipes_py.analysis.latent_regression import LatentRegression
    from recipes_py.analysis.principal_components import Prcomp
    from recipes_py.workflows.model_stack import ModelStack

    Loaded: TypeAlias = FittedWorkflow | PreppedRecipe | ModelStack | LatentRegression | Prcomp


def load(path: FilePath, *, trusted: Iterable[str | Callable[..., Any]] = ()) -> Loaded:
    """Load a fitted workflow, stack, prepped recipe, `pcr`, `plsr` or `prcomp` from a file.

    Loading runs no code from the file. If it refers to your own functions or step classes, list
    them, or their import names, in `trusted`; the error says which.

    >>> iris = load_dataset("iris")
    >>> fit = workflow("Sepal.Length ~ .", linear_reg()).fit(iris)
    >>> fit.save("iris.zip")
    >>> load("iris.zip").predict(iris).equals(fit.predict(iris))
    True
    """
    loaded = load_object(path, trusted)
    if isinstance(loaded, Pipeline):
        return FittedWorkflow(loaded)
    if isinstance(loaded, SavedAsItself):
        return cast("Loaded", loaded)
    if not isinstance(loaded, FittedRecipe):
        raise StorageError(f"{os.fspath(path)!r} holds neither a workflow nor a recipe.")
    return PreppedRecipe(loaded)
