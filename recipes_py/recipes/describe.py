"""How a recipe shows itself, before and after `prep`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from recipes_py.arguments import one_of, require_known, whole
from recipes_py.columns.schema import Schema
from recipes_py.columns.weights import CaseWeights
from recipes_py.errors import ArgumentError, counted, listed
from recipes_py.plots.sections import Section
from recipes_py.steps.core.prepped import PreppedStep
from recipes_py.steps.core.step import Step


def step_position(steps: Sequence[Step], number: int | None, id: str | None) -> int:
    """Return the 0-based position of the step with a `number` (from 1, as `tidy()` shows it) or an
    id.
    """
    if number is not None and id is not None:
        raise ArgumentError("Give `number` or `id`, not both.")
    if not steps:
        raise ArgumentError("The recipe has no steps.")
    if id is None:
        return int(whole(1, len(steps))("number", number)) - 1
    ids = [str(step.id) for step in steps]
    return ids.index(one_of(*ids)("id", id))


def tidy_steps(steps: Sequence[Step], *, trained: bool) -> pd.DataFrame:
    rows = [
        (number, *operation_and_type(step), trained, step.skip, step.id)
        for number, step in enumerate(steps, start=1)
    ]
    return pd.DataFrame(rows, columns=["number", "operation", "type", "trained", "skip", "id"])


def tidy_step(step: Step, prepped: PreppedStep | None, options: dict[str, Any]) -> pd.DataFrame:
    require_known(step.tidy, options, f"tidy() of {step.name()}")
    return (prepped or step).tidy(**options).assign(id=step.id)


def operation_and_type(step: Step) -> tuple[str, str]:
    operation = "check" if step.name().startswith("check_") else "step"
    return operation, step.name().removeprefix(f"{operation}_")


def recipe_section(
    title: str,
    schema: Schema,
    weights: CaseWeights | None,
    header: tuple[str, ...],
    rows: Sequence[tuple[str, ...]],
) -> Section:
    roles = Counter(role for column in schema.columns.values() for role in column.roles or [""])
    inputs = ", ".join(
        counted(count, role) if role else f"{count} without a role" for role, count in roles.items()
    )
    numbered = [(number, *row) for number, row in enumerate(rows, start=1)]
    return Section(
        title,
        [f"Inputs: {inputs}", *([f"Case weights: {weights!r}"] if weights else [])],
        ("", *header),
        numbered,
    )


def summary(schema: Schema, weights: CaseWeights | None) -> pd.DataFrame:
    table = schema.table()
    if weights is not None:
        row = weights.name, ("case_weights",), "case_weights", "original"
        return pd.concat([table, pd.DataFrame([row], columns=table.columns)], ignore_index=True)
    return table


def recipe_text(section: Section) -> str:
    lines = [f"  {number}. {': '.join(texts)}" for number, *texts in section.rows]
    return "\n".join([section.title, *section.facts, "Steps:" if lines else "No steps", *lines])


def effects(prepped: PreppedStep) -> str:
    changes = {"changes": prepped.writes, "adds": prepped.adds}
    if not prepped.adds:
        changes["removes"] = prepped.drops
    found = [f"{verb} {listed(names, 3)}" for verb, names in changes.items() if names]
    idle = f"reads {listed(prepped.reads, 3)}" if prepped.reads else "does nothing"
    return "; ".join(found) or idle
