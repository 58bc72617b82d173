"""`stacks()`: tuned candidates, gathered and then blended by their out-of-fold predictions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, must_be, number, optional, several, text, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.relations import Relations
from recipes_py.errors import ArgumentError, InputError, collecting, counted, issue, located
from recipes_py.fitting.fitted_workflow import pipeline_of
from recipes_py.metrics.base import Metric, MetricSet
from recipes_py.models.core.spec import model_spec
from recipes_py.params.tunable import tune
from recipes_py.recipes.recipe import recipe
from recipes_py.resampling.blocks import Bootstrap
from recipes_py.resampling.inner import inner_folds
from recipes_py.resampling.random_splits import bootstrap_set, bootstraps
from recipes_py.resampling.splits import Resamples, Split, numbered
from recipes_py.rng import stream_for
from recipes_py.sources.memory import MemorySource
from recipes_py.tuning.results import TuneResults, run_of
from recipes_py.verbs import Public
from recipes_py.workflows.blending import Blend, BlendFit
from recipes_py.workflows.model_stack import ModelStack, parameter_table
from recipes_py.workflows.sets import WorkflowSet
from recipes_py.workflows.stack_candidates import OUTCOME, WEIGHTS, Entry, blending_rows
from recipes_py.workflows.workflow import Workflow, workflow


def stacks() -> DataStack:
    """Start an ensemble: `add_candidates()`, then `blend_predictions()`, then `fit_members()`.

    Candidates need `save_pred=True`, and the same resamples, weights and outcome. Those that a race
    dropped or that failed on a fold are left out, as are rows that any could not predict. Several
    outcomes and clusters are refused.

    >>> iris = load_dataset("iris")
    >>> folds, stack = vfold_cv(iris, v=5, seed=1), stacks()
    >>> for name in ("Petal.Length", "Petal.Width"):
    ...     flow = workflow(f"Sepal.Length ~ Sepal.Width + {name}", linear_reg())
    ...     stack = stack.add_candidates(flow.fit_resamples(folds, save_pred=True), name=name)
    >>> fit = stack.blend_predictions(times=5, seed=1).fit_members()
    >>> fit.predict(iris.head(2))[".pred"].round(1).tolist()
    [5.0, 4.7]
    """
    return DataStack()


@frozen(eq=False, repr=False)
class DataStack(Public):
    """What `stacks()` returns: the candidates' out-of-fold predictions, not yet blended."""

    _entries: tuple[Entry, ...] = ()

    def add_candidates(
        self, candidates: TuneResults | WorkflowSet, name: str | None = None
    ) -> DataStack:
        """Add each candidate that ran on every fold, as `<name>_<.config>`.

        All must have the same resamples, case weights and outcome, on the same scale.

        Args:
            candidates: The results of a run with `save_pred=True`, or a workflow set that has them.
            name: By default the model's name. A set's workflows go by their ids, after any `name`.
        """
        with located("add_candidates"):
            name, entries = optional(text)("name", name), list(self._entries)
            if isinstance(candidates, WorkflowSet):
                lead = f"{name}_" if name else ""
                runs = {lead + id: each for id, each in candidates._runs.items()}
            elif isinstance(candidates, TuneResults):
                runs = {name or self._free_name(candidates): candidates}
            else:
                expected = "the results of tune_grid() or fit_resamples(), or a workflow set"
                raise must_be("candidates", expected, candidates, wrong_type=True)
            for id, results in runs.items():
                if any(id == each.name for each in entries):
                    raise ArgumentError(f"The stack already has {id!r}. Give another `name`.")
                entries.append(Entry.of(id, results))
                entries[-1].require_like(entries[0])
        return DataStack(tuple(entries))

    def blend_predictions(
        self,
        penalty: float | Sequence[float] = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1),
        mixture: float | Sequence[float] = 1,
        non_negative: bool = True,
        metric: MetricSet | Metric | None = None,
        *,
        times: int = 25,
        seed: int | None = None,
    ) -> ModelStack:
        """Weigh the candidates by a lasso of the outcome on their out-of-fold predictions.

        Those that get a weight are the members. The candidates' case weights are used.

        Args:
            penalty: The penalties to try, as in glmnet. A larger one keeps fewer members.
            mixture: The mixtures to try with each, from 0 for ridge to 1 for the lasso.
            non_negative: Whether to forbid negative weights.
            metric: What to choose by, or a set with that first. By default `rmse` or `roc_auc`.
            times: On how many bootstraps of the rows, or of their groups, each setting is scored.
                Rows in order of time get up to five folds that run forwards instead.
            seed: For the bootstraps.
        """
        with located("blend_predictions"):
            penalties = several(number(0), repeats="drop")("penalty", penalty)
            mixtures = several(number(0, 1), repeats="drop")("mixture", mixture)
            flag("non_negative", non_negative)
            whole(1)("times", times)
            if (count := sum(len(each.members) for each in self._entries)) < 2:
                raise ArgumentError(
                    f"The stack has {counted(count, 'candidate')}. Give it at least two with "
                    "add_candidates()."
                )
            first, (frame, terms, relations) = self._entries[0], blending_rows(self._entries)
            grid = pd.DataFrame(product(penalties, mixtures), columns=["penalty", "mixture"])
            flow, folds = (
                _blender(first, frame, non_negative),
                _folds(frame, relations, times, seed),
            )
            with collecting() as warnings:
                results = flow.tune_grid(folds, grid=grid, metrics=metric)
            # A penalty that keeps no candidate has no rsq, which is no fault.
            for warning in warnings:
                if warning.location != "rsq":
                    issue(warning)
            # An edge of the blend's own grid is no fault.
            with collecting():
                best, settings = results.select_best(), run_of(results).candidates.values
            fit = _blend_at(results, best)
            with collecting():
                kept = [
                    _blend_at(results, each).coefficients[:, 1:].any(axis=0) for each in settings
                ]
        owners = np.array([term.member for term in terms])
        sizes = pd.DataFrame(settings).assign(mean=[len(set(owners[each])) for each in kept])
        sizes[".metric"] = "num_members"
        table = results.collect_metrics().drop(columns=[".estimator", ".config"])
        return ModelStack(
            terms=tuple(terms),
            fit=fit,
            classes=first.classes,
            types={member: each.model for each in self._entries for member in each.members},
            penalty=best["penalty"],
            mixture=best["mixture"],
            metrics=pd.concat([table, sizes]).astype({"n": float}).pipe(_as_arrays),
            members=None,
            entries=self._entries,
        )

    def collect_parameters(self, candidates: str) -> pd.DataFrame:
        """Return each `member` that was added under the name `candidates`, and its parameters."""
        return parameter_table(self._entries, candidates)

    def _free_name(self, results: TuneResults) -> str:
        model, taken = run_of(results).candidates.model.name, [e.name for e in self._entries]
        names = [model, *(f"{model}_{at}" for at in range(2, len(taken) + 2))]
        return next(name for name in names if name not in taken)

    def __repr__(self) -> str:
        count = sum(len(each.members) for each in self._entries)
        lines = [f"  {e.name}: {counted(len(e.members), 'candidate')}" for e in self._entries]
        return "\n".join([f"A stack of {counted(count, 'candidate')}, not yet blended", *lines])


def _blender(entry: Entry, frame: pd.DataFrame, non_negative: bool) -> Workflow:
    mode = "classification" if entry.classes else "regression"
    spec = model_spec("stack", (Blend,), mode, None, penalty=tune(), mixture=tune())
    weights = entry.case_weights and evolve(entry.case_weights, name=WEIGHTS)
    steps = recipe(f"`{OUTCOME}` ~ .", data=frame, case_weights=weights)
    return workflow(steps, spec.set_args(non_negative=non_negative))


def _folds(frame: pd.DataFrame, relations: Relations, times: int, seed: int | None) -> Resamples:
    """Return bootstraps of the rows or of their groups, or else folds that run forwards in time."""
    rows, source = Batch.of(frame, None, relations), MemorySource(frame)
    if relations.keys:
        drawn = Bootstrap.of(rows).positions(times, stream_for(seed))
        return bootstrap_set(tuple(Split(source, each) for each in drawn), False, "Bootstraps")
    if relations.time is None:
        return bootstraps(frame, times, seed=seed)
    splits = tuple(Split(source, *each) for each in inner_folds(rows, min(times, 5), seed))
    if not splits:
        raise InputError("All the held-out rows are of one time. Use resamples that assess more.")
    return Resamples(source, splits, {"id": numbered("Slice", len(splits))}, "Slices of time")


def _blend_at(results: TuneResults, setting: dict[str, float]) -> BlendFit:
    fit = pipeline_of(results.fit_best(parameters=setting)).model.fit
    assert isinstance(fit, BlendFit)
    return fit


def _as_arrays(table: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(name): column.to_numpy() for name, column in table.items()}
