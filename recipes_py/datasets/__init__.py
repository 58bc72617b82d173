"""Small data sets that come with the package. `CREDITS.md`, beside them, has their sources."""

from __future__ import annotations

from importlib.resources import files

import pandas as pd

from recipes_py.arguments import one_of


def load_dataset(name: str) -> pd.DataFrame:
    """A bundled data set, as a new frame. No network is used.

    - `"hitters"`: 322 baseball players, 59 without a `Salary` (StatLib, through ISLP).
    - `"ames"`: 2,930 house sales with their `Sale_Price` (De Cock, 2011).
    - `"meats"`: 215 spectra from a Tecator Infratec analyser, with `water`, `fat` and `protein`.
    - `"penguins"`: 344 Palmer Station penguins (Gorman, Williams and Fraser, 2014).
    - `"iris"`: Fisher's 150 irises, under R's column names.

    >>> load_dataset("hitters").shape
    (322, 20)
    """
    one_of("ames", "hitters", "iris", "meats", "penguins")("name", name)
    if name == "iris":
        return _iris()
    # In ames, "None" is a level and not a missing value.
    missing = [""] if name == "ames" else ["", "NA"]
    with files(__name__).joinpath(f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", keep_default_na=False, na_values=missing)


def _iris() -> pd.DataFrame:
    from sklearn.datasets import load_iris

    iris = load_iris()
    names = ["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width"]
    return pd.DataFrame(iris.data, columns=names).assign(Species=iris.target_names[iris.target])
