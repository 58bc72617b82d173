"""A saved file holds no text that predicting does not need."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import OneHotEncoder

from recipes_py import *

ROWS = 40
NOTES = [f"patient {n} said {'yes' if n % 2 else 'no'} twice" for n in range(ROWS)]


def held(path, values):
    with zipfile.ZipFile(path) as file:
        content = b"".join(file.read(name) for name in file.namelist())
    return [value for value in values if value.encode() in content]


def through_a_file(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), **options)


def first_three(frame):
    return frame["code"].str[:3]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("vectorizer", [CountVectorizer(), HashingVectorizer(n_features=4)])
def test_documents_are_not_saved(vectorizer, dtype, tmp_path):
    data = pd.DataFrame({"note": pd.Series(NOTES, dtype=dtype)})
    steps = recipe("~ note", data=data).step_sklearn("note", transformer=vectorizer)
    steps.prep().save(path := tmp_path / "notes.zip")
    assert held(path, NOTES) == []
    baked = load(path, trusted=["numpy.int64"]).bake(data)
    np.testing.assert_allclose(baked, vectorizer.fit_transform(NOTES).toarray())


def test_an_encoder_beside_a_vectorizer_still_knows_its_levels(tmp_path):
    data = pd.DataFrame({"note": NOTES, "ward": ["east", "west"] * (ROWS // 2)})
    both = make_column_transformer((CountVectorizer(), "note"), (OneHotEncoder(), ["ward"]))
    prepped = recipe("~ .", data=data).step_sklearn(everything(), transformer=both).prep()
    prepped.save(path := tmp_path / "notes.zip")
    assert held(path, NOTES) == []
    with pytest.warns(RecipesWarning, match="cannot take 1 row"):
        baked = prepped.bake(pd.DataFrame({"note": ["new", "said"], "ward": ["east", "north"]}))
    assert baked.isna().any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("width", [9, 18])
def test_padded_identifiers_are_restored_without_being_saved(width, tmp_path):
    codes = [str(7_654_321 + 1_000_003 * n).zfill(width) for n in range(ROWS + 1)]
    steps = recipe("~ code", data=pd.DataFrame({"code": codes[1:]})).step_mutate(area=first_three)
    steps.prep().save(path := tmp_path / "codes.zip")
    assert held(path, codes) == []
    baked = load(path, trusted=first_three).bake(through_a_file(pd.DataFrame({"code": codes})))
    assert baked["code"].tolist() == codes


@pytest.mark.parametrize("form", ["0{}731", "{}.3100", "91827364554637281910{:02}"])
def test_identifiers_that_numbers_cannot_restore_must_come_as_text(form, tmp_path):
    data = pd.DataFrame({"code": [form.format(n) for n in range(ROWS)]})
    recipe("~ code", data=data).step_mutate(area=first_three).prep().save(path := tmp_path / "c")
    assert held(path, data["code"]) == []
    loaded = load(path, trusted=first_three)
    with pytest.raises(RecipesError, match=r"'code' was text in training.*dtype=str"):
        loaded.bake(data.astype(float))
    assert loaded.bake(through_a_file(data, dtype=str))["code"].tolist() == data["code"].tolist()
