"""Hiding, from a fit, the methods that belong to other modes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from recipes_py.models.core.model import FittedModel
from recipes_py.modes import MODES
from recipes_py.verbs import Public

_OWNERS = {verb: mode for mode in MODES.values() for verb in mode.verbs}


class ModeVerbs(Public):
    """The base of a fit. It has a mode's `verbs` only if its model is of that mode.

    They stay on the one class, so that type checkers and the reference know them whatever the mode.
    """

    __slots__ = ()

    _model: FittedModel

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _OWNERS or hasattr(self, name)]

    if not TYPE_CHECKING:  # Or type checkers would accept any misspelt method.

        def __getattribute__(self, name: str) -> Any:
            if name in _OWNERS:
                _OWNERS[name].require(self._model.mode, self._model.model, name)
            return super().__getattribute__(name)
