"""Run every benchmark, or those named: `python benchmarks/run.py numpy serving`.

Each checks that the answers agree before it times anything. ikpls and R take part where they are
installed. The tables are Markdown, as `docs/performance.md` has them.
"""

import os
import platform
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))  # For its step cases.

import beyond_least_squares
import boosting
import everyday
import explaining
import intervals
import logistic
import searches
import serving
import sparse_columns
import steps
import tables
import tuning

from recipes_py import RecipesWarning

BENCHMARKS = {
    "numpy": tuning.against_numpy,
    "others": beyond_least_squares.other_jobs,
    "libraries": tuning.against_libraries,
    "recipes": tuning.other_recipes,
    "everyday": everyday.steps_and_resamples,
    "spectra": everyday.unscaled_spectra,
    "groups": everyday.many_groups,
    "logistic": logistic.penalised_path,
    "boosting": boosting.against_the_libraries,
    "sparse": sparse_columns.against_scikit_learn,
    "shap": explaining.against_shap,
    "dask": tables.larger_than_memory,
    "intervals": intervals.coverage,
    "slopes": intervals.slopes,
    "models": tuning.other_models,
    "rows": tuning.ten_times_the_rows,
    "serving": serving.baking_and_predicting,
    "import": serving.importing,
    "searches": searches.adaptive_searches,
    "workers": searches.workers,
    "steps": steps.every_step,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(f"No benchmark {sorted(unknown)}; there are {list(BENCHMARKS)}.")
    warnings.simplefilter("ignore", RecipesWarning)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "scikit-learn"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
