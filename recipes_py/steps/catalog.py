"""Every step that is a method of `Recipe`: the `Step...` and `Check...` classes of each family."""

from __future__ import annotations

import inspect

from recipes_py.steps import categories, components, dummies, filters, rows, scaling, transforms
from recipes_py.steps.base import Step

FAMILIES = (categories, components, dummies, filters, rows, scaling, transforms)

STEPS: tuple[type[Step], ...] = tuple(
    member
    for family in FAMILIES
    for name, member in inspect.getmembers(family, inspect.isclass)
    if issubclass(member, Step)
    and member.__module__ == family.__name__
    and name.startswith(("Step", "Check"))
)
