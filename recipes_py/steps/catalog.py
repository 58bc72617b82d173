"""Every step that is a method of `Recipe`: the `Step...` and `Check...` classes of each family."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import re

import recipes_py.steps as steps
from recipes_py.steps.base import Step

FAMILIES = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(steps.__path__, f"{steps.__name__}.")
    if module.name != __name__
]

STEPS: tuple[type[Step], ...] = tuple(
    member
    for family in FAMILIES
    for name, member in inspect.getmembers(family, inspect.isclass)
    if issubclass(member, Step)
    and member.__module__ == family.__name__
    and re.match("(Step|Check)[A-Z]", name)
)
