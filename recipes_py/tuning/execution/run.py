"""A run: it makes the plan, gives the folds to a backend, and sums up their results."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import partial

from attrs import evolve

from recipes_py.arguments import require_room
from recipes_py.catalog import resolved
from recipes_py.models.core.model import ResolvedModel
from recipes_py.recipes.spec import RecipeSpec
from recipes_py.resampling.splits import Resamples, fold_of, source_of
from recipes_py.storage.fingerprints import holds_own_code
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.control import Control
from recipes_py.tuning.execution.backend import Backend
from recipes_py.tuning.execution.checkpoint import Checkpoint
from recipes_py.tuning.execution.own_code import OwnCode
from recipes_py.tuning.execution.probes import steps_digest
from recipes_py.tuning.execution.recorder import Task, Tick
from recipes_py.tuning.explain import explain
from recipes_py.tuning.notes import (
    collect_notes,
    report,
    require_tuned_steps_at_work,
    unscored_text,
)
from recipes_py.tuning.plan import Plan, plan
from recipes_py.tuning.record import FoldResult
from recipes_py.tuning.scores import Run, Scores


class Runner:
    """Runs any candidates of one workflow on one set of resamples, as often as a search asks.

    Call `run` within a `with` block, at whose end any workers let go of the data.
    """

    def __init__(
        self, recipe_spec: RecipeSpec, model: ResolvedModel, resamples: Resamples, control: Control
    ) -> None:
        source, folds = source_of(resamples), [fold_of(split) for split in resamples]
        self.backend: Backend = resolved(source.backend)(recipe_spec, model, source, folds, control)
        self.resamples, self.folds, self.data = resamples, self.backend.folds, self.backend.data
        self._save_pred, self._checkpoint = control.save_pred, None
        if control.checkpoint is not None:
            shared = len(self.data.sharing.training.steps) if self.data.sharing else 0
            self._checkpoint = Checkpoint(
                control.checkpoint,
                self._setting(),
                OwnCode(self.backend.probe_folds, shared, self.backend.probed),
                self.data.metrics if self.backend.rescores else None,
                save_pred=control.save_pred or self.data.pooled,
            )
        self._plan: tuple[Candidates, Plan] | None = None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *error: object) -> None:
        self.backend.close()

    def run(
        self,
        candidates: Candidates,
        tick: Tick,
        folds: Sequence[int] | None = None,
        members: Set[int] | None = None,
    ) -> list[FoldResult]:
        """Return the results of some candidates on some folds. By default that is all of each."""
        folds = range(len(self.folds)) if folds is None else folds
        if self._save_pred or self.data.pooled:
            rows = len(candidates) * sum(self.folds[at].sizes[1] for at in folds)
            columns = len(candidates.parameters) + 5
            require_room(rows, columns, "The predictions", "Use a smaller grid, or no save_pred.")
        whole, tasks, restored = self._task(candidates, members), {}, {}
        for at in folds:
            task = evolve(whole, fold=self.folds[at])
            if self._checkpoint is not None:
                old = restored[at] = self._checkpoint.restored(candidates, task.fold, task.members)
                tick(len(old.members))
                if not (task := task.only(set(task.members).difference(old.members))).members:
                    continue
                task = evolve(task, pieces=self._checkpoint.pieces(candidates, task.fold))
            tasks[at] = task
        done = self.backend.run(candidates, tasks, tick) if tasks else {}
        for at in restored.keys() & done.keys():
            restored[at].take_in(done[at])
        return [restored.get(at) or done[at] for at in folds]

    def finish(self, candidates: Candidates, folds: Sequence[FoldResult], search: str = "") -> Run:
        """Sum up a run, and give its warnings. `search` is a line for `explain()`."""
        data, source = self.data, source_of(self.resamples)
        lines = [search, *(each.line for each in (self.backend, self._checkpoint) if each)]
        search = "\n".join(filter(None, lines))
        causes = partial(unscored_text, candidates, self.backend.rows_at)
        notes = collect_notes(candidates, causes, self.folds, folds)
        require_tuned_steps_at_work(candidates, folds)
        report(causes, self.resamples, self.folds, folds, notes)
        return Run(
            candidates=candidates,
            resamples=self.resamples,
            metrics=data.metrics,
            folds=tuple(folds),
            rows=tuple([source.reported(fold.out_id) for fold in self.folds])
            if self._save_pred
            else None,
            scores=Scores.of(candidates, folds, data.metrics, pooled=data.pooled),
            notes=notes,
            explanation=explain(
                candidates, folds, search, pooled=data.pooled, shared=data.sharing is not None
            ),
        )

    def _setting(self) -> tuple[object, ...]:
        """Return all that a checkpointed result depends on, but for its fold and its candidate."""
        data, model, known = self.data, self.backend.model, self.data.start.batch.relations
        rows = self.backend.digest(), data.start.forecasts, known.groups, known.times
        recipe = data.start.schema, evolve(self.backend.recipe_spec.without_rows(), steps=())
        scoring = data.metrics, self._save_pred or data.pooled, data.pooled
        # The steps that all folds share have been run, so their results cost nothing more.
        shared, computed = data.sharing, None
        if shared and holds_own_code([done.step for done in shared.training.steps]):
            computed = steps_digest(shared.training), shared.trainable
        return rows, recipe, model.name, model.mode.name, scoring, computed

    def _task(self, candidates: Candidates, members: Set[int] | None) -> Task:
        """Return the first fold's task. The plan is made once for a search's candidates."""
        if self._plan is None or self._plan[0] is not candidates:
            self._plan = candidates, plan(candidates) if self.data.sharing else ()
        task = Task(self.folds[0], range(len(candidates)), self._plan[1])
        return task if members is None else task.only(members)
