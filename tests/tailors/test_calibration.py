"""A calibration keeps a true model, mends a bad one, and counts its rows by weights and groups."""

import numpy as np
import pytest
from attrs import evolve
from numpy.testing import assert_allclose
from scipy.special import softmax, xlogy

from recipes_py import *
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import Weights
from recipes_py.tailors.adjustments import Target
from recipes_py.tailors.postprocessor import Postprocessor
from recipes_py.tailors.tailor import adjustments_of

METHODS = [
    *({"method": each} for each in ("logistic", "multinomial", "beta", "isotonic")),
    {"method": "isotonic_boot", "seed": 1},
    {"smooth": False},
]
NUMERIC_METHODS = [{}, {"method": "isotonic"}, *METHODS[-2:]]


def calibration(values, y, weights=None, ids=None, **options):
    """Return the function that a calibration learns from some predictions."""
    classes = tuple(range(values.shape[1])) if values.ndim > 1 else ()
    add = (
        tailor().adjust_probability_calibration if classes else tailor().adjust_numeric_calibration
    )
    truth = Batch.of_outcome(y * 1.0, classes, weights)
    truth = truth if ids is None else evolve(truth, ids=ids)
    fitted = Postprocessor.of(
        adjustments_of(add(**options)), Target(("y",), classes), values, truth
    )
    return lambda new: fitted.apply(new)[0]


def drawn(rows, seed, spread=1.5, levels=(0, 0)):
    """Return the scores of some classes, whose softmax is the truth, and a class for each row."""
    random = np.random.default_rng(seed)
    scores = spread * random.normal(size=(rows, len(levels))) + levels
    return scores, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def excess_log_loss(scores, chances):
    truth = softmax(scores, axis=1)
    return (xlogy(truth, truth) - xlogy(truth, chances)).sum(axis=1).mean()


TRUE_MODELS = {
    "usual": {},
    "separated": {"spread": 30},
    "rare": {"spread": 0.7, "levels": (-4.5, 0)},
    "constant": {"spread": 0, "levels": (-1, 0)},
    "four classes": {"levels": (0, -1, -2, -5)},
}


@pytest.mark.parametrize("rows", [12, 60])
@pytest.mark.parametrize("case", TRUE_MODELS.values(), ids=TRUE_MODELS)
def test_the_default_keeps_true_probabilities(case, rows):
    new, losses = drawn(500, 99, **case)[0], []
    for seed in range(15):
        scores, y = drawn(rows, seed, **case)
        adjust = calibration(softmax(scores, axis=1), y)
        losses.append(excess_log_loss(new, adjust(softmax(new, axis=1))))
    assert np.mean(losses) < 0.015


@pytest.mark.parametrize("levels", [(-1, 0), (0, -1, -1)])
@pytest.mark.parametrize(
    "spoil",
    [lambda s: 4 * s, lambda s: s / 20, lambda s: s + 3 * (np.arange(s.shape[1]) == 0)],
    ids=["too sure", "too unsure", "wrong base rate"],
)
def test_the_default_mends_wrong_probabilities(spoil, levels):
    (scores, y), (new, _) = (drawn(400, seed, levels=levels) for seed in (0, 1))
    before = softmax(spoil(new), axis=1)
    after = calibration(softmax(spoil(scores), axis=1), y)(before)
    assert excess_log_loss(new, after) < 0.12 * excess_log_loss(new, before)


@pytest.mark.parametrize("options", METHODS, ids=str)
@pytest.mark.parametrize("case", TRUE_MODELS.values(), ids=TRUE_MODELS)
def test_a_handful_of_rows_gives_no_certainty(case, options):
    for seed in range(3):
        scores, y = drawn(16, seed, **case)
        chances = softmax(scores, axis=1)
        found = calibration(chances, y, **options)(np.vstack([chances, np.eye(chances.shape[1])]))
        assert 0 < found.min() <= found.max() < 1
        assert_allclose(found.sum(axis=1), 1)


def test_a_common_class_without_rows_is_refused():
    chances = softmax(drawn(100, 0)[0], axis=1)
    with pytest.raises(InputError, match="no calibration row has the class 1, though"):
        calibration(chances, np.zeros(100))


def test_the_default_keeps_true_numbers_that_are_skewed():
    new, added = np.random.default_rng(99).lognormal(size=1000), []
    for seed in range(40):
        random = np.random.default_rng(seed)
        x = random.lognormal(size=40)
        adjust = calibration(x, x * random.gamma(4, 1 / 4, size=40))
        added.append(np.mean((adjust(new) - new) ** 2) / np.mean(new**2 / 4))
    assert np.median(added) < 0.01
    assert np.mean(added) < 0.15


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_default_mends_numbers_in_any_unit(unit):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    adjust, new = calibration(unit * x, unit * (50 + 2 * x + noise)), np.array([-1.0, 0, 1])
    assert_allclose(adjust(unit * new) / unit, 50 + 2 * new, atol=0.2)


@pytest.mark.parametrize("options", NUMERIC_METHODS, ids=str)
def test_constant_and_perfect_numbers(options):
    x, constant = np.arange(20.0), np.full(20, 0.1)
    assert_allclose(calibration(constant, 100 + x % 2, **options)(constant), 100.5, atol=0.1)
    assert_allclose(calibration(constant, constant, **options)(constant), 0.1)
    assert_allclose(calibration(x, x, **options)(x), x, atol=2 if "seed" in options else 1e-9)


def spoilt(kind, rows):
    """Return some poor predictions and their outcomes, for numbers or for so many classes."""
    scores, y = drawn(rows, 0, levels=[0] * max(kind, 2))
    return (softmax(2 * scores, axis=1), y) if kind else (scores[:, 0], np.exp(scores[:, 0]) + y)


EVERY_METHOD = pytest.mark.parametrize(
    ("kind", "options"),
    [(kind, each) for kind in (0, 2, 3) for each in (METHODS if kind else NUMERIC_METHODS)],
    ids=str,
)


@EVERY_METHOD
@pytest.mark.parametrize("rows", [15, 200])
def test_frequency_weights_are_repeated_rows(kind, options, rows):
    (values, y), times = spoilt(kind, rows), np.random.default_rng(1).integers(0, 5, rows)
    weighted = calibration(values, y, Weights(frequency_weights("n"), times * 1.0), **options)
    repeated = calibration(values.repeat(times, axis=0), y.repeat(times), **options)
    assert_allclose(weighted(values), repeated(values), rtol=1e-6, atol=1e-9)


@EVERY_METHOD
def test_importance_weights_set_the_mean_whatever_their_scale(kind, options):
    values, y = spoilt(kind, 1000)
    w = np.where(y > np.quantile(y, 0.3), 1.0, 5.0)
    small, large = (
        calibration(values, y, Weights(importance_weights("w"), w * scale), **options)(values)
        for scale in (1e-6, 1e6)
    )
    assert_allclose(small, large, rtol=1e-6, atol=1e-9)
    found, observed = (small[:, 0], y == 0) if kind else (small, y)
    assert_allclose(np.average(found, weights=w), np.average(observed, weights=w), rtol=0.04)


@EVERY_METHOD
def test_ten_copies_of_each_row_say_no_more_than_one(kind, options):
    values, y = spoilt(kind, 30)
    copies = np.arange(30).repeat(10)
    together = calibration(values[copies], y[copies], ids=copies, **options)
    assert_allclose(together(values), calibration(values, y, **options)(values), rtol=1e-6)


def test_a_few_large_groups_of_independent_rows_still_mend_a_model():
    scores, y = drawn(2000, 0)
    chances = softmax(4 * scores, axis=1)
    adjust = calibration(chances, y, ids=np.arange(2000) % 5)
    assert excess_log_loss(scores, adjust(chances)) < 0.01


def test_huge_frequencies_need_no_rows():
    x, billions = np.arange(12.0), Weights(frequency_weights("n"), np.full(12, 1e9))
    adjust = calibration(x, 2 * x, billions, method="isotonic_boot", times=1)
    assert_allclose(adjust(x), 2 * x)
