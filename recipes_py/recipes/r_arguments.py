"""Arguments of R's steps that ours have no field for. Each is ignored, or refused with a hint."""

from __future__ import annotations

import difflib
from collections.abc import Collection
from typing import Any

from attrs import frozen

from recipes_py.arguments import Check, flag, one_of, whole
from recipes_py.errors import ArgumentTypeError, listed


@frozen
class Inert:
    """An argument that changes no result, so it is checked and then dropped."""

    name: str
    default: Any
    check: Check
    reason: str
    steps: tuple[str, ...]


_INERT = (
    Inert("perl", False, flag, "Python's patterns are like Perl's", ("step_count", "step_regex")),
    Inert("nthread", 1, whole(1), "the step starts no threads", ("step_impute_knn",)),
    Inert("keepX", False, flag, "the trees keep no rows", ("step_impute_bag",)),
    Inert("method", "C", one_of("C", "R"), "there is one implementation", ("step_ica",)),
    Inert("na_rm", True, flag, "the breaks ignore missing values", ("step_discretize",)),
)

# Each pair is R's name for a step's argument, or for an item of its `options`, and then ours.
_SPELLINGS = {
    "class": "class_",
    "cuts": "num_breaks",
    "df": "deg_free",
    "nbagg": "trees",
    "preserve": "keep_original_cols",
    "seed_val": "seed",
}
_FILLED_BY_PREP = """
    class_list data input key lambdas lower means medians models modes objects ptype ranges
    ref_data ref_dist removals res results sds target trained upper
"""


def inert_arguments(step: str) -> list[Inert]:
    return [each for each in _INERT if step in each.steps]


def unknown_argument(name: str, value: object, known: Collection[str]) -> ArgumentTypeError:
    """Return the error for an argument that is not among a step's `known` keywords."""
    return ArgumentTypeError(f"there is no argument `{name}`. {_hint(name, value, known)}")


def _hint(name: str, value: object, known: Collection[str]) -> str:
    takes = f"It takes {listed(known, 20)}."
    if (ours := _spelling(name)) in known:
        return f"Here it is spelled `{ours}`."
    if name == "options" or (name == "grid" and "pctl" in known):
        items = value.items() if isinstance(value, dict) else ()
        call = [f"{_spelling(str(key))}={each!r}" for key, each in items]
        usable = call and all(item.partition("=")[0] in known for item in call)
        return "Give its items as plain keywords" + (
            f": {', '.join(call)}." if usable else f". {takes}"
        )
    if name == "sparse":
        return "This step makes no columns of mostly zeros, so leave it out."
    if name == "columns":
        return "Give the columns first, without a keyword."
    if name == "locale" and "abbr" in known:
        return "The labels are always English; label=False gives numbers."
    if name in _FILLED_BY_PREP.split():
        return f"R's steps keep what prep() learns there; leave it out, and see tidy(). {takes}"
    near = difflib.get_close_matches(name, known)
    return f"Did you mean {listed(near)}?" if near else takes


def _spelling(name: str) -> str:
    plain = name.replace(".", "_").strip("_")
    return _SPELLINGS.get(plain, plain)
