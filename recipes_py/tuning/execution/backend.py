"""The contract for what scores candidates on folds. Each kind of data source names its own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from recipes_py.columns.batch import Batch
from recipes_py.errors import InputError
from recipes_py.fitting.merged import sharing_for
from recipes_py.fitting.pipeline import Pipeline
from recipes_py.models.core.model import ResolvedModel
from recipes_py.numerics.arrays import Positions
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.sources.positions import Fold
from recipes_py.steps.core.training import Training
from recipes_py.storage.fingerprints import holds_own_code
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.data import RunData
from recipes_py.tuning.execution.probes import Probe, run_probe
from recipes_py.tuning.execution.recorder import Task, Tick
from recipes_py.tuning.record import FoldResult


class Backend(ABC):
    """A subclass is made from a recipe, a model, a `DataSource`, its folds and the `Control`."""

    def __init__(
        self,
        recipe_spec: RecipeSpec,
        model: ResolvedModel,
        start: Training,
        folds: Sequence[Fold],
        control: Control,
    ) -> None:
        """Set up a run. `start` has the rows in memory, and `folds` assess only rows that count."""
        if not any(fold.sizes[1] for fold in folds):
            raise InputError(
                "There are no rows to score: every assessment row is an analysis row too. Hold "
                "some rows out, or judge a fit on its own rows with augment()."
            )
        self.recipe_spec, self.model, self.folds = recipe_spec, model, folds
        metrics = control.metrics_for(model)
        control.require_one_event(model, start)
        pooled = len(folds) > 1 and all(fold.sizes[1] <= 1 for fold in folds)
        self.rescores = control.checkpoint is not None and not pooled and holds_own_code(metrics)
        """Whether a checkpoint must keep predictions, to score them with the user's metrics."""
        # Shared work makes no whole fit to extract from.
        shares = control.reuse and control.extract is None
        self.data = RunData(
            start=start,
            sharing=sharing_for(recipe_spec, model, start) if shares else None,
            extract=control.extract,
            metrics=metrics,
            keep_predictions=control.save_pred or self.rescores,
            pooled=pooled,
            tailored=bool(model.adjustments),
        )

    @abstractmethod
    def run(
        self, candidates: Candidates, tasks: Mapping[int, Task], tick: Tick
    ) -> dict[int, FoldResult]:
        """Do some folds' tasks, of which there is at least one."""

    @abstractmethod
    def last_fit(self, candidates: Candidates) -> tuple[FoldResult, Pipeline | None]:
        """Score the only candidate on the only fold, and return its fit too unless it failed."""

    @abstractmethod
    def digest(self) -> object:
        """Return something whose fingerprint changes if the rows do."""

    @abstractmethod
    def rows_at(self, positions: Positions) -> Batch:
        """Return some rows for a message about them, or others with the same missing values."""

    @property
    def line(self) -> str:
        """What `explain()` says of the work."""
        return ""

    @property
    def probe_folds(self) -> Sequence[Fold]:
        """The folds, of the rows in memory, on which the user's code is checked for changes."""
        return self.folds

    def probed(self, candidates: Candidates, probes: Sequence[Probe]) -> list[str | None]:
        return [run_probe(self.data, candidates, probe) for probe in probes]

    def close(self) -> None:  # noqa: B027
        """Free whatever the run holds outside this process."""
