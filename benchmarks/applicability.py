"""The share of new rows that `applicability` flags, by simulation and on held-out meats."""

import numpy as np
import pandas as pd
from timing import table

from recipes_py import *

LEVELS, FITS = (0.9, 0.99, 0.999), 40
CASES = [
    # The kind of data, its rows or groups, its columns, and the rows in each group.
    ("normal", 500, 10, 1),
    ("skewed", 500, 10, 1),
    ("uneven", 500, 20, 1),
    ("weighted", 300, 20, 1),
    ("uneven", 100, 50, 3),
    ("normal", 20, 20, 25),
    ("normal", 30, 200, 1),
    ("skewed", 30, 10, 1),
]


def drawn(random, kind, loadings, groups, size):
    """Draw three factors and noise. The rows of a group share 80% of their variance."""

    def values(width):
        shared = random.normal(size=(groups, width)).repeat(size, axis=0)
        both = 0.8**0.5 * shared + 0.2**0.5 * random.normal(size=shared.shape)
        return np.exp(both) if kind == "skewed" else both

    z, noise = values(3), 0.4 * values(loadings.shape[1])
    if kind in ("uneven", "weighted"):
        noise *= np.exp(values(1) / 2)
    return (
        pd.DataFrame(z @ loadings + noise).add_prefix("x").assign(y=z.sum(axis=1) + values(1)[:, 0])
    )


def _row(label, rates):
    return label, *(f"{rate:.2%}" for rate in np.mean(rates, axis=0))


def flagged(fit, new):
    return [fit.applicability(new, level)[".outside"].mean() for level in LEVELS]


def _rows():
    for kind, groups, width, size in CASES:
        random, rates = np.random.default_rng(0), []
        for _ in range(FITS):
            loadings, options = random.normal(size=(3, width)), {}
            data = drawn(random, kind, loadings, groups, size)
            if kind == "weighted":
                data["n"], options = (
                    random.integers(1, 8, groups),
                    {"weights": frequency_weights("n")},
                )
            if size > 1:
                data["g"] = np.arange(groups).repeat(size)
                options = {"groups": "g", "validation": "CV", "seed": 1}
            new = drawn(random, kind, loadings, 2000, 1)
            for method in (pcr, plsr):
                rates.append(flagged(method("y ~ .", data, ncomp=3, scale=True, **options), new))
        yield _row(f"{kind}, {groups} x {size} rows, {width} columns", rates)
    meats, rates = load_dataset("meats").drop(columns=["water", "protein"]), []
    for split in vfold_cv(meats, v=5, repeats=4, seed=1):
        for method in (pcr, plsr):
            rates.append(flagged(method("fat ~ .", split.analysis(), ncomp=10), split.assessment()))
    yield _row("meats", rates)


def flag_rates():
    table("New rows outside the limits", ("Data", *(f"At {level}" for level in LEVELS)), _rows())
