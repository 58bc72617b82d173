"""The data that tuning is timed on. Each frame's outcome is `y`."""

import numpy as np
import pandas as pd

from recipes_py import load_dataset

SHAPES = {"tall": (200_000, 80, 5), "tall10": (2_000_000, 80, 5), "wide": (200, 20_000, 0)}
FACTORS = 20


def workload(name):
    """A frame, and the most components in its grid."""
    if name == "course":
        return load_dataset("hitters").dropna().rename(columns={"Salary": "y"}), 19
    if name == "ames":
        ames = load_dataset("ames")
        # In lower case every library sorts the levels alike. The commonest comes first, so that
        # every fold has the same reference level.
        for name, column in ames.select_dtypes(exclude="number").items():
            ames[name] = np.where(column == column.mode()[0], "a", "b") + column.str.lower()
        ames["y"] = np.log10(ames.pop("Sale_Price"))
        return ames, 100
    return simulated(*SHAPES[name]), 100


def simulated(rows, numeric, nominal):
    """Numbers that share twenty hidden factors, and text columns of five levels."""
    random = np.random.default_rng(0)
    hidden = random.standard_normal((rows, FACTORS))
    values = hidden @ random.standard_normal((FACTORS, numeric))
    values += random.standard_normal((rows, numeric)) + 50
    frame = pd.DataFrame(values).add_prefix("x")
    for number in range(nominal):
        frame[f"g{number}"] = random.choice(["a", "b", "c", "d", "e"], rows)
    frame["y"] = hidden[:, :8].sum(axis=1) + random.standard_normal(rows)
    return frame
