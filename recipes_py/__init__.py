"""R's tidymodels for pandas: recipes, workflows and fast tuning."""

from recipes_py.columns.kinds import (
    all_date,
    all_date_predictors,
    all_datetime,
    all_datetime_predictors,
    all_double,
    all_double_predictors,
    all_factor,
    all_factor_predictors,
    all_integer,
    all_integer_predictors,
    all_logical,
    all_logical_predictors,
    all_nominal,
    all_nominal_predictors,
    all_numeric,
    all_numeric_predictors,
    all_ordered,
    all_ordered_predictors,
    all_outcomes,
    all_predictors,
    all_string,
    all_string_predictors,
    all_unordered,
    all_unordered_predictors,
)
from recipes_py.columns.selectors import (
    Selector,
    all_of,
    any_of,
    contains,
    ends_with,
    everything,
    has_role,
    has_type,
    matches,
    starts_with,
    where,
)
from recipes_py.datasets import load_dataset
from recipes_py.errors import (
    ArgumentError,
    ArgumentTypeError,
    ColumnError,
    ColumnTypeError,
    FitError,
    InputError,
    MissingResultWarning,
    RecipesError,
    RecipesWarning,
    TooLargeError,
)
from recipes_py.fitting.fitted_workflow import FittedWorkflow
from recipes_py.metrics.base import metric_set
from recipes_py.metrics.numeric import mae, rmse, rsq, rsq_trad
from recipes_py.models.linear import linear_reg
from recipes_py.models.spec import ModelSpec
from recipes_py.params.catalog import num_comp, threshold
from recipes_py.params.grids import grid_regular
from recipes_py.params.tunable import tune
from recipes_py.recipes.prepped_recipe import PreppedRecipe
from recipes_py.recipes.recipe import Recipe, recipe
from recipes_py.resampling.random_splits import initial_split, vfold_cv
from recipes_py.resampling.splits import Resamples, Split
from recipes_py.steps.base import Context, FittedStep, Step
from recipes_py.stream import set_seed
from recipes_py.tuning.results import TuneResults
from recipes_py.tuning.selection import desc
from recipes_py.workflows.workflow import Workflow, workflow

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "ColumnError",
    "ColumnTypeError",
    "Context",
    "FitError",
    "FittedStep",
    "FittedWorkflow",
    "InputError",
    "MissingResultWarning",
    "ModelSpec",
    "PreppedRecipe",
    "Recipe",
    "RecipesError",
    "RecipesWarning",
    "Resamples",
    "Selector",
    "Split",
    "Step",
    "TooLargeError",
    "TuneResults",
    "Workflow",
    "all_date",
    "all_date_predictors",
    "all_datetime",
    "all_datetime_predictors",
    "all_double",
    "all_double_predictors",
    "all_factor",
    "all_factor_predictors",
    "all_integer",
    "all_integer_predictors",
    "all_logical",
    "all_logical_predictors",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_of",
    "all_ordered",
    "all_ordered_predictors",
    "all_outcomes",
    "all_predictors",
    "all_string",
    "all_string_predictors",
    "all_unordered",
    "all_unordered_predictors",
    "any_of",
    "contains",
    "desc",
    "ends_with",
    "everything",
    "grid_regular",
    "has_role",
    "has_type",
    "initial_split",
    "linear_reg",
    "load_dataset",
    "mae",
    "matches",
    "metric_set",
    "num_comp",
    "recipe",
    "rmse",
    "rsq",
    "rsq_trad",
    "set_seed",
    "starts_with",
    "threshold",
    "tune",
    "vfold_cv",
    "where",
    "workflow",
]
