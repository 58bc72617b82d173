"""Curves and confusion matrices as objects, and their pictures."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from recipes_py import *
from recipes_py.metrics.classification.confusion import conf_mat
from recipes_py.metrics.classification.curves import pr_curve, roc_curve

TWO = pd.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.6, 0.9]})
# Text that matplotlib would read as broken mathematics, or hide from a legend.
NAMES = ["_low", "$\\mid$", "top"]
THREE = pd.DataFrame(
    {
        "fold": [1] * 4 + [2] * 4,
        "y": pd.Categorical.from_codes([0, 0, 1, 2] * 2, NAMES),
        ".pred_class": pd.Categorical.from_codes([0, 1, 1, 2, 0, 0, 0, 2], NAMES),
        **{f".pred_{name}": np.roll(np.arange(8) / 8, at) for at, name in enumerate(NAMES)},
    }
)


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_roc_plot():
    (axes,) = roc_curve(TWO, "y", "p").autoplot().axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("1 - specificity", "Sensitivity")
    points = [[1, 1], [1, 1], [0.5, 1], [0.5, 0.5], [0, 0.5], [0, 0]]
    assert axes.lines[0].get_xydata().tolist() == points


def test_pr_plot():
    (axes,) = pr_curve(TWO, "y", "p").autoplot().axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Recall", "Precision")
    points = [[0, 1], [0.5, 1], [0.5, 0.5], [1, 2 / 3], [1, 0.5]]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), points)


def test_classes_are_lines_or_with_groups_panels():
    figure = pr_curve(THREE, "y", starts_with(".pred_")).autoplot()
    figure.canvas.draw()
    assert legend_of(figure) == [" _low", "\\$\\mid\\$", "top"]
    grouped = pr_curve(THREE, "y", starts_with(".pred_"), by="fold").autoplot()
    assert [axes.get_title() for axes in grouped.axes] == legend_of(figure)
    assert [len(axes.lines) for axes in grouped.axes] == [2, 2, 2]
    assert legend_of(grouped) == ["1", "2"]


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_no_label_is_cut_off(classes):
    names = ["Adelie", "Chinstrap", "Gentoo", "Emperor", "King"][:classes]
    scores = pd.DataFrame(np.random.default_rng(1).random((40, classes)), columns=names)
    data = scores.add_prefix(".pred_").assign(y=np.resize(names, 40), fold=np.arange(40) // 20)
    for by in (None, "fold"):
        assert_nothing_is_cut_off(roc_curve(data, "y", starts_with(".pred_"), by=by).autoplot())


def assert_nothing_is_cut_off(figure):
    figure.canvas.draw()
    box = figure.get_tightbbox()
    assert (box.min >= 0).all()
    assert (box.max <= figure.get_size_inches()).all()
    for legend in figure.legends:
        assert not any(legend.get_window_extent().overlaps(axes.bbox) for axes in figure.axes)


def test_a_long_legend_is_whole():
    names = [f"a model with a name as long as this one has, number {at}" for at in range(20)]
    many = pd.concat([THREE.assign(model=name) for name in names])
    assert_nothing_is_cut_off(gain_curve(many, "y", starts_with(".pred_"), by="model").autoplot())
    assert_nothing_is_cut_off(conf_mat(pd.DataFrame({"y": names[:3]}), "y", "y").autoplot())


@pytest.mark.parametrize(
    "draw",
    [
        roc_curve(THREE, "y", starts_with(".pred_")).autoplot,
        *(curve(TWO, "y", "p").autoplot for curve in (pr_curve, gain_curve, lift_curve)),
        conf_mat(THREE, "y", ".pred_class").autoplot,
        lambda ax: conf_mat(THREE, "y", ".pred_class").autoplot("heatmap", ax=ax),
        lambda ax: cal_plot_breaks(TWO, "y", "p", by="y", ax=ax),
        lambda ax: cal_plot_regression(TWO, "y", "p", ax=ax),
    ],
)
def test_a_plot_keeps_to_the_axes_that_it_is_given(draw):
    figure, (other, own) = plt.subplots(1, 2, figsize=(8, 3))
    assert draw(ax=own) is figure
    assert own.has_data()
    assert not any([other.has_data(), other.get_xlabel(), figure.legends])
    assert (len(plt.get_fignums()), *figure.get_size_inches()) == (1, 8, 3)
    assert figure.get_layout_engine() is None


def test_several_panels_refuse_one_axes():
    with pytest.raises(ArgumentError, match="each of 3 classes"):
        roc_curve(THREE, "y", starts_with(".pred_"), by="fold").autoplot(ax=plt.gca())


@pytest.mark.parametrize("curve", [pr_curve, gain_curve, lift_curve])
def test_a_class_without_rows_gets_no_panel(curve):
    with pytest.warns(RecipesWarning, match="no row is truly 'top'"):
        points = curve(THREE[THREE["y"] != "top"], "y", starts_with(".pred_"), by="fold")
    assert len(points.autoplot().axes) == 2


def test_gain_and_lift_plots():
    (gain,), (lift,) = (curve(TWO, "y", "p").autoplot().axes for curve in (gain_curve, lift_curve))
    assert gain.lines[0].get_ydata().tolist() == [0, 50, 50, 100, 100]
    assert gain.patches[0].get_xy()[1].tolist() == [50, 100]
    np.testing.assert_allclose(lift.lines[0].get_ydata(), [2, 1, 4 / 3, 1])


def test_curves_stay_curves():
    curve = pickle.loads(pickle.dumps(roc_curve(TWO, "y", "p")))
    both = pd.concat([curve.assign(model="lasso"), curve.assign(model="forest")])
    both = both.assign(j=lambda x: x["sensitivity"] + x["specificity"] - 1)
    assert legend_of(both[both[".threshold"] > 0].autoplot()) == ["lasso", "forest"]
    with pytest.raises(RecipesError, match="no column 'specificity'"):
        curve.drop(columns="specificity").autoplot()


def test_conf_mat_reads_as_its_table_and_cannot_be_changed():
    matrix = conf_mat(TWO.assign(e=[0, 0, 0, 1]), "y", "e")
    table = matrix.table
    table.iloc[0, 0] = 99
    lines = [line.split() for line in repr(pickle.loads(pickle.dumps(matrix))).splitlines()]
    assert lines == [["Truth", "0", "1"], ["Prediction"], ["0", "2", "1"], ["1", "0", "1"]]


def test_conf_mat_by_group():
    table = conf_mat(THREE, "y", ".pred_class", dnn=["Said", "Was"], by="fold")
    assert list(table) == ["fold", "conf_mat"]
    second = table["conf_mat"][1].table
    assert second.to_numpy().tolist() == [[2, 1, 0], [0, 0, 0], [0, 0, 1]]
    assert (second.index.name, second.columns.name) == ("Said", "Was")


def test_heatmap():
    figure = conf_mat(THREE, "y", ".pred_class").autoplot(type="heatmap")
    figure.canvas.draw()
    axes = figure.axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Truth", "Prediction")
    assert axes.images[0].get_array().tolist() == [[3, 1, 0], [1, 1, 0], [0, 0, 2]]
    assert "".join(text.get_text() for text in axes.texts) == "310110002"


def test_mosaic_areas_are_shares_of_the_rows():
    figure = conf_mat(THREE[THREE["y"] != "top"], "y", ".pred_class").autoplot()
    figure.canvas.draw()
    areas = [tile.get_width() * tile.get_height() for tile in figure.axes[0].patches]
    np.testing.assert_allclose(areas, np.array([3, 1, 0, 1, 1, 0]) / 6)
