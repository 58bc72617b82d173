"""How truth and estimate are matched, which class is the event, and what is refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from recipes_py import *
from recipes_py.metrics.classification.classes import accuracy, f_meas, kap, ppv, sens
from recipes_py.metrics.classification.confusion import conf_mat
from recipes_py.metrics.classification.curves import pr_curve, roc_curve
from recipes_py.metrics.classification.probability import brier_class, mn_log_loss, pr_auc, roc_auc

# Two of the three events are found and three of the four others; 11 of the 12 pairs are in order.
Y, PREDICTED = np.array([1, 1, 1, 0, 0, 0, 0]), np.array([1, 1, 0, 1, 0, 0, 0])
P = np.array([0.9, 0.8, 0.4, 0.6, 0.3, 0.2, 0.1])
WORDS = np.array(["no", "yes"])
TEXT = pd.DataFrame({"y": WORDS[Y], "class": WORDS[PREDICTED], "p": P})
THREE = pd.DataFrame(
    {
        "y": list("abc"),
        ".pred_a": [0.6, 0.3, 0.1],
        ".pred_b": [0.3, 0.5, 0.2],
        ".pred_c": [0.1, 0.2, 0.7],
    }
)
THREE_LOSS = -np.log([0.6, 0.5, 0.7]).mean()

ZERO_ONE = {
    "int": lambda x: x,
    "float": lambda x: x.astype("float32"),
    "bool": lambda x: x == 1,
    "nullable": lambda x: pd.array(x == 1, dtype="boolean"),
    "arrow": lambda x: pd.array(x, dtype="int8[pyarrow]"),
    "categories": lambda x: pd.Categorical(x, [1, 0]),
    "bool categories": lambda x: pd.Categorical(x == 1),
    "text": lambda x: x.astype(str),
}
NOMINAL = {
    "text": lambda x: x,
    "objects": lambda x: pd.Series(x, dtype=object),
    "arrow": lambda x: pd.array(x, dtype=pd.ArrowDtype(pa.string())),
    "dictionary": lambda x: pd.arrays.ArrowExtensionArray(pa.array(x).dictionary_encode()),
    "reversed": lambda x: pd.Categorical(x, ["yes", "no"], ordered=True),
}


def value(table):
    return pytest.approx(table[".estimate"].item())


@pytest.mark.parametrize("truth", ZERO_ONE)
def test_the_event_of_zero_and_one_is_one(truth):
    frame = pd.DataFrame({"y": ZERO_ONE[truth](Y), "p": P, ".pred_0": 1 - P, ".pred_True": P})
    for store in ZERO_ONE.values():
        assert value(sens(frame.assign(e=store(PREDICTED)), "y", "e")) == 2 / 3
    for estimate in ("p", ".pred_0", ".pred_True", starts_with(".pred")):
        assert value(roc_auc(frame, "y", estimate)) == 11 / 12


def test_an_event_level_overrides_the_default():
    frame = pd.DataFrame({"y": Y, "e": PREDICTED, "p": P})
    assert value(sens(frame, "y", "e", event_level="first")) == 3 / 4
    assert value(sens(frame, "y", "e", event_level="second")) == 2 / 3
    assert value(roc_auc(frame, "y", "p", event_level="first")) == 1 / 12


@pytest.mark.parametrize("truth", NOMINAL)
def test_classes_are_matched_by_value_and_ordered_by_the_truth(truth):
    expected = 2 / 3 if truth in ("reversed", "dictionary") else 3 / 4
    for store in NOMINAL.values():
        frame = pd.DataFrame({"y": NOMINAL[truth](WORDS[Y]), "e": store(WORDS[PREDICTED])})
        assert value(sens(frame, "y", "e")) == expected


@pytest.mark.parametrize("store", NOMINAL.values(), ids=NOMINAL)
def test_missing_classes_are_left_out(store):
    frame = pd.DataFrame({"y": store(WORDS[Y]), "e": store(WORDS[PREDICTED])})
    frame.loc[2, "y"], frame.loc[3, "e"] = None, None
    assert value(accuracy(frame, "y", "e")) == 1
    assert accuracy(frame, "y", "e", na_rm=False)[".estimate"].isna().all()


def test_no_complete_rows():
    for frame in (TEXT.assign(y=None), TEXT.assign(**{"class": np.nan}), TEXT[:0]):
        with pytest.warns(RecipesWarning, match="no row has both"):
            assert accuracy(frame, "y", "class")[".estimate"].isna().all()


def test_text_that_lacks_a_class_gets_it_from_the_estimate():
    frame = pd.DataFrame({"y": ["b", "b"], "e": ["a", "b"]})
    assert conf_mat(frame, "y", "e").table.to_dict() == {
        "a": {"a": 0, "b": 0},
        "b": {"a": 1, "b": 1},
    }
    table = mn_log_loss(THREE[1:], "y", starts_with(".pred_"))
    assert (table[".estimator"].item(), value(table)) == ("multiclass", -np.log(0.35) / 2)


def test_numbered_classes_beside_a_models_categories():
    frame = pd.DataFrame({"y": [2, 3, 3], "e": pd.Categorical([1, 3, 3], [1, 2, 3])})
    assert value(accuracy(frame, "y", "e")) == 2 / 3
    assert conf_mat(frame, "y", "e").classes == (1, 2, 3)


@pytest.mark.parametrize("names", [["a", "b", "c"], [".pred_a", ".pred_b", ".pred_c"]])
def test_columns_named_after_classes_may_come_in_any_order(names):
    frame = THREE.set_axis(["y", *names], axis=1)
    assert value(mn_log_loss(frame, "y", [names[1], names[2], names[0]])) == THREE_LOSS


def test_other_columns_are_in_the_order_of_the_classes():
    assert value(mn_log_loss(THREE.set_axis([0, 3, 2, 1], axis=1), 0, [3, 2, 1])) == THREE_LOSS


def test_a_single_column_not_named_after_a_class_is_the_events():
    assert value(roc_auc(TEXT.assign(**{".pred_glm": 1 - P}), "y", ".pred_glm")) == 11 / 12


def test_areas_take_any_scores():
    assert value(roc_auc(TEXT.assign(p=-100 * P), "y", "p")) == 11 / 12


@pytest.mark.parametrize("store", ZERO_ONE.values(), ids=ZERO_ONE)
def test_a_mixed_set_finds_the_class_column(store):
    frame = pd.DataFrame({"y": Y, "e": store(PREDICTED), "p": P})
    table = metric_set(roc_auc, sens)(frame, "y", ["p", "e"])
    np.testing.assert_allclose(table[".estimate"], [2 / 3, 11 / 12])


def test_a_mixed_set_passes_over_columns_of_no_class():
    frame = THREE.assign(**{".pred_class": pd.Categorical(list("abc")), ".pred_old": 0.5})
    table = metric_set(accuracy, mn_log_loss)(frame, "y", ".pred_class")
    np.testing.assert_allclose(table[".estimate"], [1, THREE_LOSS])


@pytest.mark.parametrize("codes", [("02", "03"), ("10", "9"), ("1.50", "2.50"), ("007", "1e3")])
def test_text_that_came_back_as_numbers_is_the_same_classes_and_event(codes):
    text = pd.DataFrame({"y": np.take(codes, Y), ".pred_class": np.take(codes, PREDICTED)})
    text[f".pred_{codes[1]}"], text[f".pred_{codes[0]}"] = P, 1 - P
    metrics = metric_set(sens, pr_auc)
    expected = metrics(text, "y", ".pred_class")
    assert expected[".estimate"][0] == 3 / 4
    for frame in (text, text.astype({".pred_class": "category"})):
        again = metrics(frame.assign(y=pd.to_numeric(text["y"])), "y", ".pred_class")
        pd.testing.assert_frame_equal(again, expected)
    assert value(sens(text.assign(e=pd.to_numeric(text[".pred_class"])), "y", "e")) == 3 / 4


@pytest.mark.parametrize(
    ("y", "e", "classes"),
    [
        ([2, 3, 3], pd.Categorical(["01", "03", "03"], ["01", "02", "03"]), ("01", "02", "03")),
        ([1, 1, 1], pd.Categorical([2, 1, 1]), (1, 2)),
        ([2**60, 2**60 + 1, 2**60 + 1], pd.Categorical([2**60 + 1] * 3, [2**60, 2**60 + 1]), None),
        ([True, False, False], ["FALSE"] * 3, (False, True)),
    ],
)
def test_classes_stored_in_two_ways(y, e, classes):
    frame = pd.DataFrame({"y": y, "e": e})
    assert value(accuracy(frame, "y", "e")) == 2 / 3
    assert conf_mat(frame, "y", "e").classes == (classes or tuple(e.categories))


def test_a_number_that_could_be_two_classes_is_refused():
    frame = pd.DataFrame({"n": [1, 1, 2], "text": ["1", "01", "2"]})
    frame[[".pred_1", ".pred_01", ".pred_2"]] = 1 / 3
    for metric, truth, estimate in [
        (accuracy, "n", "text"),
        (accuracy, "text", "n"),
        (roc_auc, "n", starts_with(".pred_")),
    ]:
        with pytest.raises(RecipesError, match="could be.*as text"):
            metric(frame, truth, estimate)


def test_tiny_scores_of_the_other_class_keep_their_order():
    assert value(roc_auc(TEXT.assign(**{".pred_yes": P * 1e-30}), "y", ".pred_yes")) == 11 / 12


MIXED = metric_set(accuracy, roc_auc)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: accuracy(TEXT, "y", "p"), "'p' must hold classes.*roc_auc"),
        (lambda: accuracy(TEXT.assign(y=Y + 1, e=Y + 1), "y", "e"), "astype\\('category'\\)"),
        (lambda: accuracy(TEXT.assign(e=PREDICTED), "y", "e"), "classes of 'y' are 'no', 'yes'"),
        (lambda: accuracy(TEXT.assign(e="Yes"), "y", "e"), "'Yes' where the truth has 'yes'"),
        (lambda: accuracy(TEXT.assign(y=Y, e=pd.Categorical(2 * PREDICTED)), "y", "e"), "Recode"),
        (lambda: accuracy(TEXT, "y", ["class", "p"]), "one column"),
        (lambda: accuracy(TEXT, "y", TEXT["class"]), "the name of a column"),
        (lambda: accuracy(TEXT, "y", "class", weights="p"), "no option 'weights'"),
        (lambda: accuracy(TEXT, "y", "class", na_rm="no"), "True or False"),
        (lambda: sens(TEXT.assign(y="a", e="a"), "y", "e"), "needs two classes"),
        (lambda: sens(THREE, "y", "y", estimator="binary"), "there are 3"),
        (lambda: sens(TEXT, "y", "class", estimator="hand_till"), "`estimator` must be one of"),
        (lambda: sens(TEXT, "y", "class", event_level="yes"), "'first', 'second'"),
        (lambda: kap.with_options(weighting="cubic"), "`weighting`"),
        (lambda: f_meas.with_options(beta=-1), "`beta`"),
        (lambda: ppv.with_options(prevalence=2), "`prevalence`"),
        (lambda: pr_auc.with_options(estimator="micro"), "`estimator`"),
        (lambda: roc_auc(TEXT, "y", "class"), "Give `estimate` the probabilities"),
        (lambda: roc_auc(TEXT, "y", ["p", "q"]), "`estimate`: there is no column 'q'"),
        (lambda: roc_auc(TEXT, "y", starts_with(".pred")), "chooses no column"),
        (lambda: roc_auc(TEXT.assign(p=np.inf), "y", "p"), "infinite values in 7 rows"),
        (lambda: roc_auc(TEXT.assign(**{".pred_Yes": P}), "y", ".pred_Yes"), "Spell them alike"),
        (lambda: roc_auc(TEXT.assign(q=P, r=P), "y", ["p", "q", "r"]), "3 columns for the"),
        (lambda: roc_auc(THREE, "y", ".pred_a"), "the truth has 3 classes"),
        (lambda: roc_auc(THREE, "y", [".pred_a", ".pred_b"]), "no column '.pred_c'"),
        (lambda: roc_auc(THREE.assign(x=1), "y", all_numeric()), "and no others"),
        (lambda: brier_class(TEXT.assign(p=100 * P), "y", "p"), "outside 0 to 1"),
        (lambda: MIXED(TEXT, "y", "class"), "one column of predicted classes and"),
        (lambda: MIXED(TEXT, "y", "p"), "one column of predicted classes and"),
        (lambda: MIXED(TEXT, "y", ["class", "p"], beta=2), "has the option 'beta'"),
        (lambda: metric_set(rmse, accuracy), "cannot mix"),
        (lambda: roc_curve(TEXT, "y", "p", by="y"), "every row is truly 'no'"),
        (lambda: roc_curve(TEXT[:0].astype({"y": bool}), "y", "p"), "no row has both"),
        (lambda: pr_curve(TEXT.assign(p=np.nan), "y", "p", na_rm=False), "missing values in 7"),
        (lambda: pr_curve(TEXT.assign(recall=1), "y", "p", by="recall"), "Rename it"),
        (lambda: conf_mat(TEXT, "y", "class", dnn="ab"), "two names"),
        (lambda: conf_mat(TEXT[:0], "y", "class"), "no row has both"),
        (lambda: conf_mat(TEXT, "y", "class").autoplot("pie"), "'mosaic', 'heatmap'"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(RecipesError, match=message):
        call()


def test_identifiers_are_refused_before_their_matrix_is_made():
    frame = pd.DataFrame({"id": pd.Categorical(range(47_000))})
    with pytest.raises(RecipesError, match="GiB.*not identifiers"):
        conf_mat(frame, "id", "id")
