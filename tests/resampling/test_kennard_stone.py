import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from support import simulated

from recipes_py import *


def by_the_definition(x, count):
    distances = cdist(x, x)
    chosen = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(chosen) < count:
        nearest = distances[chosen].min(axis=0)
        nearest[chosen] = -1
        chosen.append(nearest.argmax())
    return chosen


@pytest.mark.parametrize(
    "data",
    [simulated(90, 4) + 1e7, simulated(20, 80), simulated(60, 1).round(), simulated(8, 2) * 0],
    ids=["far off", "wide", "ties", "all alike"],
)
def test_against_the_definition(data):
    chosen = kennard_stone_split(data, everything()).in_id.tolist()
    alike = not data.any(axis=None)
    assert chosen == (list(range(6)) if alike else by_the_definition(data, len(data) * 3 // 4))


def test_scale_and_empty_rows():
    data = simulated(30, 2) * [1, 100, 1]
    padded = pd.concat([data[:1] * np.nan, data])
    split = kennard_stone_split(padded, starts_with("x"), 0.5, scale=True)
    assert (split.in_id - 1).tolist() == by_the_definition((data / data.std())[["x0", "x1"]], 15)
    assert split.sizes == (15, 15)


def test_it_holds_no_matrix_of_distances():
    data = simulated(6000, 30)
    tracemalloc.start()
    kennard_stone_split(data, everything(), 0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(data) ** 2 / 10


def test_columns_that_give_no_distance():
    penguins = load_dataset("penguins")
    for columns, reason in [
        ("species", "numeric"),
        ("body_mass_g", "missing"),
        (starts_with("?"), "no column"),
    ]:
        with pytest.raises(InputError, match=reason):
            kennard_stone_split(penguins, columns)
