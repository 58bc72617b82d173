"""The arguments that metrics share, described once and put into each metric's docstring."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Mapping
from typing import Any

from attrs import frozen

_TRUTH = {
    "numeric": "The column of true values. Several columns add `.outcome` to the result.",
    "class": "The column of true classes.",
    "prob": "The column of true classes.",
}
_ESTIMATE = {
    "numeric": "The column of predictions; for several outcomes, their `.pred_<outcome>` columns.",
    "class": "The column of predicted classes.",
    "prob": (
        "The columns of probabilities, as a name, a list or a selector. Those called "
        "`.pred_<level>` are matched to the classes by name, and with two classes one is enough. "
        "Any other single column is the event's. Several others are in the order of the classes, "
        "unless they bear the classes' names."
    ),
}
_AVERAGES = {
    "hand_till": "is the mean over pairs of classes",
    "macro": "is the mean of each class against the rest",
    "macro_weighted": "weights each class against the rest by its rows",
    "micro": "pools the classes' counts",
}
_OPTIONS = {
    "beta": "How many times as much recall matters as precision. The default is 1.",
    "bias": "Whether to divide the variances by the number of rows, and not by one less.",
    "costs": (
        "A frame with the columns `truth`, `estimate` and `cost`, in which a pair of classes that "
        "is not listed costs nothing. By default every mistake costs 1."
    ),
    "delta": "The size of error at which the loss turns from squared to linear. The default is 1.",
    "event_level": (
        'Which of two classes is the event: "first" or "second". By default it is 1 or True where '
        "there is such a class, and otherwise the truth's first level."
    ),
    "m": "How many rows back the naive forecast looks, as for a season. The default is 1.",
    "mae_train": "The naive forecast's mean absolute error in training. By default, in these rows.",
    "prevalence": "The share of events in the population. By default, that in the data.",
    "sum": "Whether to give the total over the rows, and not the mean.",
    "weighting": (
        'With "linear" or "quadratic", a mistake costs more the further apart the levels are. The '
        'default is "none".'
    ),
}
_OF_CLUSTERS = {
    "object": "A fitted cluster model or workflow.",
    "new_data": "The rows to score. By default, the training rows.",
}
NA_RM = "Whether to leave out rows with a missing value. If not, they make the result missing."


@frozen
class MetricDoc:
    """A class's `__doc__`, which for an instance also has the arguments of calling it."""

    written: str

    def __get__(self, metric: Any, owner: type | None = None) -> str:
        if metric is None:
            return self.written
        result = "A frame with `.metric`, `.estimator` and `.estimate`."
        if metric.takes == "placement":
            return composed(self.written, _OF_CLUSTERS, result)
        arguments = {
            "data": "A frame that has the truth and the estimate.",
            "truth": _TRUTH[metric.takes],
            "estimate": _ESTIMATE[metric.takes],
            "by": "One or more columns whose groups are each scored.",
            "na_rm": NA_RM,
            "case_weights": "A column of importance weights, or `frequency_weights()` of a column.",
        }
        return composed(self.written, arguments | options_of(metric), result)


def options_of(metric: Any) -> dict[str, str]:
    """What each option of a metric means."""
    known = dict(_OPTIONS)
    if averages := getattr(metric, "averages", ()):
        each = "; ".join(f'"{name}" {_AVERAGES[name]}' for name in averages)
        known["estimator"] = (
            f'By default "binary" for two classes, and "{averages[0]}" for more. {each}.'
        )
    return {name: known[name] for name in metric.option_names if name in known}


def composed(written: str, arguments: Mapping[str, str], result: str) -> str:
    """A docstring with its arguments and its result before the example."""
    summary, prompt, example = inspect.cleandoc(written).partition(">>>")
    lines = [
        textwrap.fill(f"{name}: {text}", 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, text in arguments.items()
    ]
    sections = [summary, "\n".join(["Args:", *lines]), f"Returns:\n    {result}", prompt + example]
    return "\n\n".join(each.strip() for each in sections)
