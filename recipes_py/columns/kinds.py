"""R's selectors by role and by type."""

from __future__ import annotations

from collections.abc import Callable

from recipes_py.columns.selectors import ByKind, Selector


def _selector(name: str, role: str | None, family: str | None, doc: str) -> Callable[[], Selector]:
    def select() -> Selector:
        return ByKind(f"{name}()", role, family)

    select.__name__ = select.__qualname__ = name
    select.__doc__ = doc
    return select


def _pair(
    family: str, what: str, name: str | None = None
) -> tuple[Callable[[], Selector], Callable[[], Selector]]:
    return (
        _selector(f"all_{name or family}", None, family, f"The columns that hold {what}."),
        _selector(
            f"all_{name or family}_predictors",
            "predictor",
            family,
            f"The predictors that hold {what}.",
        ),
    )


all_predictors = _selector("all_predictors", "predictor", None, "The predictors.")
all_outcomes = _selector("all_outcomes", "outcome", None, "The outcomes.")
all_numeric, all_numeric_predictors = _pair("numeric", "integers or floats, but not booleans")
all_nominal, all_nominal_predictors = _pair("nominal", "text, categories or booleans")
all_double, all_double_predictors = _pair("double", "floats")
all_integer, all_integer_predictors = _pair("integer", "integers")
all_string, all_string_predictors = _pair("string", "plain text")
all_factor, all_factor_predictors = _pair("factor", "categories without an order")
all_ordered, all_ordered_predictors = _pair("ordered", "ordered categories")
all_unordered, all_unordered_predictors = _pair("unordered", "text or unordered categories")
all_logical, all_logical_predictors = _pair("logical", "booleans")
all_date, all_date_predictors = _pair("date", "dates without a time")
all_datetime, all_datetime_predictors = _pair("datetime", "timestamps")
all_tokenized, all_tokenized_predictors = _pair("tokens", "the tokens of texts", "tokenized")
