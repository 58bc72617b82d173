"""One use of every step, and data of any size to use it on. The tests share them."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import RobustScaler

from recipes_py import *

NUMBERS, GAPPY, LEVELS, ORDERED = map(starts_with, ("x_", "gappy_", "g_", "ordered_"))
BITS, CODES, TEXTS, TIMES = map(starts_with, ("bit_", "code_", "text_", "time_"))


def columns_of(kind, rows, random):
    """One column of a kind."""
    if kind in ("x", "gappy"):
        values = random.beta(2, 5, rows)
        gaps = (np.arange(rows) % 3 == 1) & (random.random(rows) < 0.3)
        return np.where(gaps, np.nan, values) if kind == "gappy" else values
    if kind == "time":
        return pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(1e8, size=rows), "s")
    codes = random.choice(4, rows, p=[0.5, 0.3, 0.17, 0.03])
    if kind in ("bit", "code"):
        return codes % 2 if kind == "bit" else codes + 1
    if kind == "ordered":
        return pd.Categorical.from_codes(codes, ["low", "mid", "high", "top"], ordered=True)
    return np.array(["a", "b", "c", "d"] if kind == "g" else ["a,b", "b", "b,c,b", "d"])[codes]


def step_data(rows, width=3, kinds=("x", "gappy", "g", "ordered", "bit", "code", "text", "time")):
    """`width` columns of each kind, a class `k`, a number `z` and an outcome `y`."""
    random = np.random.default_rng(0)
    columns = {f"{k}_{at}": columns_of(k, rows, random) for k in kinds for at in range(width)}
    classes, z = np.array(["p", "q", "p"])[np.arange(rows) % 3], random.random(rows) + 1
    return pd.DataFrame(columns | {"k": classes, "z": z, "y": z + random.normal(size=rows)})


def halved(column):
    return column / 2


def doubled(frame):
    return 2 * frame["z"]


def is_small(frame):
    return frame["z"] < 1.8


def _cases(kind, terms, names, **arguments):
    return {f"step_{name}": (kind, (terms,), arguments) for name in names.split()}


def _others(**calls):
    return {f"step_{name}": ("x", *call) for name, call in calls.items()}


READ_TOKENS = "stopwords stem ngram tokenfilter tf tfidf texthash"
LEAVE_TOKENS = "tokenize stopwords stem ngram tokenfilter"

# By method: the kind of column that it works on, its positional arguments, and its keywords.
CASES = {
    **_cases("x", NUMBERS, "BoxCox YeoJohnson sqrt inverse logit invlogit hyperbolic relu range"),
    **_cases("x", NUMBERS, "orderNorm"),
    **_cases("x", NUMBERS, "percentile log center scale normalize spatialsign rm zv nzv corr"),
    **_cases("x", NUMBERS, "lincomb lag window poly poly_bernstein ns bs spline_b spline_natural"),
    **_cases("x", NUMBERS, "spline_convex spline_monotone spline_nonnegative"),
    **_cases("x", NUMBERS, "pca pls kpca kpca_poly kpca_rbf", num_comp=2),
    **_cases("x", NUMBERS, "snv msc detrend baseline"),
    **_cases("x", NUMBERS, "savgol", window_size=3, degree=1),
    **_cases("x", NUMBERS, "ica nnmf_sparse", num_comp=2, seed=1),
    **_cases("x", NUMBERS, "isomap", num_terms=2, neighbors=10),
    **_cases("x", NUMBERS, "shuffle impute_lower", seed=1),
    **_cases("x", NUMBERS, "classdist classdist_shrunken", class_="k"),
    **_cases("x", NUMBERS, "depth", class_="k", num_directions=20, seed=1),
    **_cases("x", NUMBERS, "cut", breaks=[0.2, 0.4]),
    **_cases("x", NUMBERS, "discretize", min_unique=2),
    **_cases("x", NUMBERS, "harmonic", frequency=1, cycle_size=2),
    **_cases("x", NUMBERS, "ratio", denom="z"),
    **_cases("x", NUMBERS, "profile", profile="z", len=5),
    **_cases("x", NUMBERS, "mutate_at", fn=halved),
    **_cases("x", NUMBERS, "rename_at", fn=str.upper),
    **_cases("x", NUMBERS, "select_backward", num_terms=2),
    **_cases("x", NUMBERS, "sklearn", transformer=RobustScaler()),
    **_cases("gappy", GAPPY, "impute_mean impute_median impute_roll indicate_na filter_missing"),
    **_cases("gappy", GAPPY, "naomit"),
    **_cases("gappy", GAPPY, "impute_linear impute_knn", impute_with=["z", "k"]),
    **_cases("gappy", GAPPY, "impute_bag", impute_with=["z", "k"], trees=3, seed=1),
    **_cases("g", LEVELS, "dummy novel other unknown impute_mode integer string2factor"),
    **_cases("g", LEVELS, "factor2string dummy_multi_choice"),
    **_cases("g", LEVELS, "relevel", ref_level="b"),
    **_cases("g", LEVELS, "target_encode", seed=1),
    **_cases("ordered", ORDERED, "ordinalscore unorder"),
    **_cases("bit", BITS, "bin2factor"),
    **_cases("code", CODES, "num2factor", levels=["w", "x", "y", "z"]),
    **_cases("text", TEXTS, "count regex", pattern="b"),
    **_cases("text", TEXTS, "dummy_extract", sep=","),
    **_cases("text", TEXTS, f"tokenize {READ_TOKENS}"),
    **_cases("text", TEXTS, "ngram", num_tokens=2, min_num_tokens=1),
    **_cases("text", TEXTS, "tokenfilter", max_tokens=3),
    **_cases("text", TEXTS, "texthash", num_terms=4),
    **_cases("g", LEVELS, "dummy_hash", num_terms=4),
    **_cases("g", LEVELS, "clean_levels"),
    **_cases("g", LEVELS, "woe", outcome="k"),
    **_cases("x", NUMBERS, "predictor_best", score="cor_pearson"),
    **_cases("time", TIMES, "date time holiday"),
    **_cases("x", "k", "downsample upsample smote", seed=1),
    **_others(
        arrange=(("z",), {}),
        filter=((is_small,), {}),
        geodist=((), {"lat": "x_0", "lon": "x_1", "ref_lat": 1, "ref_lon": 2}),
        interact=(("~ z:starts_with('x_')",), {}),
        intercept=((), {}),
        mutate=((), {"twice": doubled}),
        rename=((), {"renamed": "z"}),
        sample=((), {"size": 0.5, "seed": 1}),
        slice=((range(10),), {}),
    ),
    **{f"check_{name}": ("x", (NUMBERS,), {}) for name in ("class", "cols", "missing", "range")},
    "check_new_values": ("g", (LEVELS,), {}),
}


def reads_tokens(name):
    return name.removeprefix("step_") in READ_TOKENS.split()


def added(steps, name, **more):
    """The recipe with a step's case, after the step that makes any tokens which it reads."""
    _, positional, keywords = CASES[name]
    steps = steps.step_tokenize(TEXTS) if reads_tokens(name) else steps
    return getattr(steps, name)(*positional, **keywords | more)


def as_numbers(steps, name):
    """The recipe with any tokens that the step has left counted."""
    leaves_tokens = name.removeprefix("step_") in LEAVE_TOKENS.split()
    return steps.step_tf(all_tokenized()) if leaves_tokens else steps


def with_step(name, data, steps=None):
    formula = "y ~ x_0 + x_1 + z + k" if name == "step_smote" else "y ~ ."
    return added(steps or recipe(formula, data=data), name)
