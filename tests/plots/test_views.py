"""Users' names and levels stay text, in a notebook's views and in plots."""

import io
import xml.etree.ElementTree as ET

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from support import quiet

from recipes_py import *

NAMES = ["<b>bold</b>", r"$\nosuchsymbol$", "_hidden", "Μάζα"]
RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(60, 4)), columns=NAMES).assign(
    g=np.resize(NAMES, 60), y=RANDOM.normal(size=60)
)
STEPS = recipe("y ~ . - g", data=DATA).step_center(NAMES)
FOLDS = vfold_cv(DATA, v=3, seed=1)
TUNED = workflow(STEPS.step_pca(NAMES, num_comp=tune(NAMES[0])), linear_reg())
SET = workflow_set(dict.fromkeys(NAMES, STEPS), {"lm": linear_reg()})

VIEWS = {
    "recipe": lambda: STEPS,
    "prepped": STEPS.prep,
    "workflow": lambda: TUNED,
    "fit": lambda: workflow(STEPS, linear_reg()).fit(DATA),
    "resamples": lambda: manual_rset(FOLDS.splits, NAMES[:3]),
    "results": lambda: TUNED.tune_grid(FOLDS, grid=2),
    "nested": lambda: TUNED.tune_nested(nested_cv(DATA, lambda _: FOLDS, vfold_cv), grid=2),
    "set": lambda: SET,
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_escapes_names_and_sets_no_colour(name):
    html = VIEWS[name]()._repr_html_()
    root = ET.fromstring(html)
    assert {each.tag for each in root.iter()} <= {
        "div",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert NAMES[0] in "".join(root.itertext())
    assert "mathjax_ignore" in root.get("class")
    assert "color:" not in html.replace("color:inherit", "")


def test_a_view_stays_short():
    html = loo_cv(DATA)._repr_html_()
    assert html.count("<tr") == 11
    assert "and 50 more" in html


def classified():
    return workflow(recipe("g ~ . - y", data=DATA), multinom_reg(penalty=1)).fit(DATA).augment(DATA)


PLOTS = {
    "loadings": lambda: prcomp(DATA[NAMES]).autoplot("loadings"),
    "biplot": lambda: prcomp(DATA[NAMES]).autoplot("biplot"),
    "scores": lambda: prcomp(DATA[NAMES]).autoplot("scores", color=DATA["g"]),
    "importance": lambda: workflow(STEPS, linear_reg()).fit(DATA).vip(),
    "path": lambda: workflow(STEPS, linear_reg(engine="glmnet", penalty=0.1)).fit(DATA).autoplot(),
    "ranks": lambda: SET.workflow_map(resamples=FOLDS).autoplot(),
    "confusion": lambda: conf_mat(classified(), "g", ".pred_class").autoplot(),
    "roc": lambda: roc_curve(classified(), "g", starts_with(".pred_")).autoplot(),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_shows_names_as_they_are(name):
    with quiet(), mpl.rc_context({"svg.fonttype": "none"}):
        PLOTS[name]().savefig(drawn := io.StringIO(), format="svg")
    text = "".join(ET.fromstring(drawn.getvalue()).itertext())
    assert [each for each in NAMES if each not in text] == []
