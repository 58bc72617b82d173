"""Run every benchmark, or those named: `python benchmarks/run.py numpy serving`.

Each checks that the answers agree before it times anything. Other tools take part where they are
installed. The tables are Markdown, as `docs/performance.md` has them.
"""

import os
import pkgutil
import platform
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

from recipes_py import RecipesWarning

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))  # For its step cases.

BENCHMARKS = {
    "price": "price:in_fits",
    "libraries": "tuning:against_libraries",
    "numpy": "tuning:against_numpy",
    "others": "beyond_least_squares:other_jobs",
    "models": "tuning:other_models",
    "everyday": "everyday:steps_and_resamples",
    "recipes": "tuning:other_recipes",
    "spectra": "everyday:unscaled_spectra",
    "groups": "everyday:many_groups",
    "logistic": "logistic:penalised_path",
    "boosting": "boosting:against_the_libraries",
    "sparse": "sparse_columns:against_scikit_learn",
    "shap": "explaining:against_shap",
    "serving": "serving:baking_and_predicting",
    "import": "serving:importing",
    "chemotools": "spectra:against_chemotools",
    "sql": "sql:against_orbital",
    "rows": "tuning:ten_times_the_rows",
    "dask": "tables:larger_than_memory",
    "searches": "searches:adaptive_searches",
    "workers": "searches:workers",
    "steps": "steps:every_step",
    "intervals": "intervals:coverage",
    "slopes": "intervals:slopes",
    "flags": "applicability:flag_rates",
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"No benchmark {sorted(unknown)}; there are {list(BENCHMARKS)}.")
    warnings.simplefilter("ignore", RecipesWarning)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "scikit-learn"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
    for name in sys.argv[1:] or BENCHMARKS:
        try:
            benchmark = pkgutil.resolve_name(BENCHMARKS[name])
        except ModuleNotFoundError as error:
            print(f"\nSkipped {name}, which needs {error.name}.")
        else:
            benchmark()
