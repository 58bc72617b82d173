"""The direction of a sort."""

from __future__ import annotations

from attrs import frozen

from recipes_py.arguments import must_be
from recipes_py.columns.frames import Name


@frozen(repr=False)
class Descending:
    name: Name

    def __repr__(self) -> str:
        return f"desc({self.name!r})"


def desc(name: Name) -> Descending:
    """Sort by a name with the largest first, as in `select_by_one_std_err(desc("penalty"))`."""
    if not isinstance(name, str | int):
        raise must_be("name", "the name of a column or parameter", name, wrong_type=True)
    return Descending(name)
