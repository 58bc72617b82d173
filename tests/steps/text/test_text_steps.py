import math
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import quiet, reference

from recipes_py import *

R = reference("text")
DATA = pd.DataFrame({"t": R["texts"]})


def tokenized(data=DATA, **options):
    return recipe("~ .", data=data).step_tokenize("t", **options)


def lists(steps, new=None):
    return steps.prep().bake(new)["t"].tolist()


def reviews(rows=120, seed=0):
    random = np.random.default_rng(seed)
    words = np.array([f"word{at}" for at in range(40)] + ["Great!", "great!", "broke"])
    texts = [" ".join(random.choice(words, random.integers(3, 12))) for _ in range(rows)]
    y = [text.lower().count("great") - text.count("broke") for text in texts]
    x, user = random.normal(size=rows), random.integers(rows // 3, size=rows)
    data = {"t": texts, "x": x, "user": [f"u{each}" for each in user]}
    return pd.DataFrame(data).assign(y=y + x + random.normal(size=rows) / 3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("words", {}),
        ("plain_words", {"lowercase": False, "strip_numeric": True}),
        ("with_punctuation", {"strip_punct": False}),
        ("characters", {"token": "characters"}),
        ("shingles", {"token": "character_shingles"}),
        ("pieces", {"token": "regex", "pattern": "[;,] "}),
    ],
)
def test_tokens_are_rs(name, options):
    found = lists(tokenized(**options))
    assert found[4] == []
    assert (found if len(R[name]) == len(found) else found[:4] + found[5:]) == R[name]


def test_ngrams_are_rs_but_for_their_order():
    found = lists(tokenized(DATA.drop(index=4), token="ngrams", n_min=2))
    assert list(map(sorted, found)) == list(map(sorted, R["ngrams"]))


def test_step_ngram_gives_the_shortest_runs_first_and_none_across_texts():
    data = pd.DataFrame({"t": ["a b c", "d", "", "a b"]})
    steps = tokenized(data).step_ngram("t", min_num_tokens=1, delim="+")
    assert lists(steps) == [["a", "b", "c", "a+b", "b+c", "a+b+c"], ["d"], [], ["a", "b", "a+b"]]
    assert lists(tokenized(data).step_ngram("t", num_tokens=2)) == [["a_b", "b_c"], [], [], ["a_b"]]
    assert lists(tokenized(data).step_ngram("t", num_tokens=9, min_num_tokens=9)) == [[]] * 4


@pytest.mark.parametrize("language", R["stop_words"])
def test_stop_words_are_rs(language):
    data = pd.DataFrame({"t": [" ".join([*R["stop_words"][language], "good", "great"])]})
    assert lists(tokenized(data).step_stopwords("t", language=language)) == [["good", "great"]]


def test_stop_words_can_be_ones_own_and_be_kept():
    steps = tokenized().step_stopwords("t", custom_stopword_source={"good", "it"}, keep=True)
    assert lists(steps)[3] == ["good", "good", "good", "it"]


def test_stems_are_rs():
    assert lists(tokenized().step_stem("t")) == R["stems"]
    assert lists(tokenized().step_stem("t", custom_stemmer=lambda t: t[:2]))[3][-1] == "la"


@pytest.mark.parametrize("signed", [True, False])
def test_hashes_are_rs(signed):
    baked = tokenized().step_texthash("t", num_terms=16, signed=signed).prep().bake()
    assert list(baked)[::15] == ["texthash_t_01", "texthash_t_16"]
    np.testing.assert_array_equal(baked, R["signed" if signed else "unsigned"])


def test_a_level_is_hashed_as_a_token_is_and_a_missing_one_gives_zeros():
    data = pd.DataFrame({"t": [*R["words"][3], None]})
    baked = recipe("~ .", data=data).step_dummy_hash("t", num_terms=16).prep().bake()
    np.testing.assert_array_equal(baked.sum(), R["signed"][3])
    assert baked.abs().sum(axis=1).tolist() == [1] * (len(data) - 1) + [0]


def test_collapsed_columns_are_hashed_as_pairs():
    pairs = pd.DataFrame({"a": ["1", "11", "1"], "b": ["12", "2", "12"]})
    steps = recipe("~ .", data=pairs).step_dummy_hash("a", "b", num_terms=99, collapse=True)
    baked = steps.prep().bake()
    assert baked.columns[0] == "dummyhash_a_b_01"
    assert baked.duplicated().tolist() == [False, False, True]


def test_hashes_are_the_same_in_another_process():
    code = (
        "import pandas as pd; from recipes_py import recipe; d = pd.DataFrame({'t': ['last']});"
        "print(recipe('~ .', d).step_dummy_hash('t').prep().bake().to_numpy().tolist())"
    )
    own = recipe("~ .", pd.DataFrame({"t": ["last"]})).step_dummy_hash("t").prep().bake()
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert other.stdout.strip() == str(own.to_numpy().tolist())


@pytest.mark.parametrize(
    ("name", "options"),
    [("tfidf", {}), ("tfidf_other", {"smooth_idf": False, "norm": "l2", "sublinear_tf": True})],
)
def test_tfidf_is_rs(name, options):
    baked = tokenized().step_tfidf("t", **options).prep().bake()
    names = [f"tfidf_t_{token}" for token in R[name]["tokens"]]
    assert sorted(baked) == sorted(names)
    np.testing.assert_allclose(baked[names], R[name]["values"], rtol=1e-12)


def test_new_texts_get_the_training_vocabulary_and_weights():
    prepped = tokenized(pd.DataFrame({"t": ["a b", "a", "a c"]})).step_tfidf("t").prep()
    baked = prepped.bake(pd.DataFrame({"t": ["b new a a", None, "new"]}))
    np.testing.assert_allclose(baked, [[np.log(2) * 2 / 3, np.log(4) / 3, 0], [0] * 3, [0] * 3])
    np.testing.assert_allclose(prepped.tidy(2)["weight"], np.log([2, 4, 4]))


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("raw count", [[3, 1, 0], [0, 0, 0]]),
        ("binary", [[1, 1, 0], [0, 0, 0]]),
        ("term frequency", [[0.75, 0.25, 0], [0, 0, 0]]),
        ("log normalization", [[math.log(4), math.log(2), 0], [0, 0, 0]]),
        ("double normalization", [[1, 2 / 3, 0.5], [0.5, 0.5, 0.5]]),
    ],
)
@pytest.mark.parametrize("sparse", ["yes", "no"])
def test_the_weight_schemes(scheme, expected, sparse):
    steps = tokenized(pd.DataFrame({"t": ["a a b a z", ""]}))
    steps = steps.step_tf("t", weight_scheme=scheme, vocabulary=["a", "b", "c"], sparse=sparse)
    np.testing.assert_allclose(steps.prep().bake(), expected)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"max_tokens": 2}, "ab"),
        ({"max_tokens": 0}, ""),
        ({"max_tokens": math.inf}, "abcd"),
        ({"min_times": 2, "max_times": 2}, "bc"),
        ({"min_times": 0.2, "percentage": True}, "abc"),
        ({"filter_fun": lambda token: token > "b"}, "cd"),
    ],
)
def test_the_filter(options, kept):
    steps = tokenized(pd.DataFrame({"t": ["d c a a", "c b b a"]})).step_tokenfilter("t", **options)
    assert lists(steps, pd.DataFrame({"t": ["a b c d e"]})) == [list(kept)]
    assert steps.prep().tidy(2)["value"].tolist() == [4]


def test_tokens_that_were_filtered_out_are_in_no_later_step():
    data = pd.DataFrame({"t": ["a z b", "a b"]})
    steps = tokenized(data).step_tokenfilter("t", max_tokens=2)
    assert lists(steps.step_ngram("t", num_tokens=2)) == [["a_b"], ["a_b"]]
    assert steps.step_texthash("t").prep().bake().abs().sum(axis=1).tolist() == [2, 2]


def test_accents_scripts_and_emoji():
    texts = [
        "cafe\u0301 caf\u00e9",
        "I don\u2019t",
        "東京 हिन्दी भाषा",
        "👍🏽 ok!👨‍👩‍👧",
        "a\0b",
        None,
        42,
    ]
    assert lists(tokenized(pd.DataFrame({"t": texts}))) == [
        ["café", "café"],
        ["i", "don't"],
        ["東", "京", "हिन्दी", "भाषा"],
        ["👍🏽", "ok", "👨‍👩‍👧"],
        ["a", "b"],
        [],
        ["42"],
    ]


def test_new_data_whose_texts_are_all_missing():
    data = reviews()
    steps = recipe("y ~ t", data).step_tokenize("t").step_tf("t")
    fit = workflow(steps, linear_reg(engine="glmnet", penalty=0.1)).fit(data)
    found = fit.predict(pd.DataFrame({"t": [np.nan, np.nan]}))[".pred"]
    np.testing.assert_allclose(found, fit.tidy()["estimate"][0])


@pytest.mark.parametrize("first", ["tokens", "other steps"])
def test_a_search_tokenises_each_text_once_and_learns_from_the_analysis_rows(first):
    data, calls = reviews(), []

    def flow(split):
        steps = recipe("y ~ .", data)
        if first != "tokens":
            steps = steps.step_normalize("x").step_dummy("user")
        steps = steps.step_tokenize("t", custom_token=split).step_stem("t").step_rm(any_of("user"))
        steps = steps.step_tokenfilter("t", max_tokens=tune()).step_tfidf("t")
        return workflow(steps, linear_reg(engine="glmnet", penalty=tune(), mixture=0))

    folds, counted = vfold_cv(data, v=3, seed=1), flow(lambda t: calls.append(t) or t.split())
    with quiet():
        counted.tune_grid(folds, grid=3, metrics=rmse)
    assert sorted(calls) == sorted(set(data["t"]))

    choice = {"max_tokens": 10, "penalty": 0.1}
    with quiet():
        found = flow(str.split).tune_grid(folds, grid=pd.DataFrame([choice]), save_pred=True)
        fit = flow(str.split).finalize_workflow(choice).fit(folds[0].analysis())
        expected = fit.predict(folds[0].assessment())[".pred"].dropna()
    found = found.collect_predictions().set_index(".row")[".pred"]
    np.testing.assert_allclose(found[expected.index], expected, rtol=1e-8)


def test_a_saved_fit_holds_its_vocabulary_and_no_document(tmp_path):
    data = reviews()
    data.loc[0, "t"] = "my secret illness word1 word2"
    steps = recipe("y ~ t", data).step_tokenize("t").step_tokenfilter("t", min_times=2)
    fit = workflow(steps.step_tfidf("t"), linear_reg(engine="glmnet", penalty=0.01)).fit(data)
    fit.save(path := tmp_path / "fit.zip")
    with zipfile.ZipFile(path) as archive:
        saved = b"".join(map(archive.read, archive.namelist()))
    assert b"word1" in saved
    assert not [text for text in ["secret", *data["t"]] if text.encode() in saved]
    assert load(path).predict(data).equals(fit.predict(data))


def test_text_that_a_transformer_reads_is_not_checked_as_categories():
    from sklearn.feature_extraction.text import CountVectorizer

    data = pd.DataFrame({"t": ["Great!", "great!", "bad"]})
    steps = recipe("~ .", data=data)
    baked = steps.step_sklearn("t", transformer=CountVectorizer()).prep().bake()
    assert baked["great"].tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="differ only by case.*step_clean_levels"):
        steps.step_dummy("t").prep()


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (lambda: recipe("~ .", DATA).step_tf("t").prep(), "Put step_tokenize"),
        (lambda: tokenized().step_pca("t").prep(), "step_tf"),
        (lambda: tokenized(n=2), "`n` has no use with token='words'"),
        (lambda: tokenized(custom_token=str.upper).prep(), "a list of strings"),
        (lambda: tokenized().step_stopwords("t", language="xx"), "language"),
        (lambda: tokenized().step_ngram("t", num_tokens=1, min_num_tokens=2), "at most"),
        (lambda: tokenized().step_tokenfilter("t", min_times=5, percentage=True), "from 0 to 1"),
    ],
)
def test_a_mistake_is_named(steps, message):
    with pytest.raises(RecipesError, match=message):
        steps()


def test_clean_levels_are_janitors():
    data = pd.DataFrame({"t": pd.Categorical(R["levels"], R["levels"])})
    assert lists(recipe("~ .", data=data).step_clean_levels("t")) == R["clean"]


def test_clean_levels_joins_spellings_and_keeps_different_levels_apart():
    data = pd.DataFrame({"t": ["New York", "new-york ", "NEW YORK.", "1.5 kg", "1-5 kg", "東京"]})
    steps = recipe("~ .", data=data).step_clean_levels("t")
    assert lists(steps) == [*["new_york"] * 3, "x1_5_kg_2", "x1_5_kg", "東京"]
    new = pd.DataFrame({"t": ["new  york", "Oslo", "1/5 kg"]})
    assert lists(steps.step_novel("t"), new) == ["new_york", "new", "new"]


def test_a_new_levels_name_does_not_depend_on_other_rows():
    steps = recipe("~ .", data=pd.DataFrame({"t": ["a+"]})).step_clean_levels("t")
    assert lists(steps, pd.DataFrame({"t": ["C+", "C-", "A-"]})) == ["c", "c", "a_2"]


def test_a_vectoriser_takes_one_column_and_its_missing_texts():
    from sklearn.feature_extraction.text import CountVectorizer

    steps = recipe("~ .", data=pd.DataFrame({"t": ["good", None], "u": "x"}))
    prepped = steps.step_sklearn("t", transformer=CountVectorizer()).prep()
    assert prepped.bake(pd.DataFrame({"t": [None, "good"], "u": "x"}))["good"].tolist() == [0, 1]
    with pytest.raises(InputError, match="reads one column"):
        steps.step_sklearn("t", "u", transformer=CountVectorizer()).prep()


def test_steps_that_take_any_column_take_tokens():
    steps = tokenized(pd.DataFrame({"t": ["b a", "c", "b a"]}))
    for later in (steps.step_zv("t"), steps.step_nzv("t"), steps.step_filter_missing("t")):
        assert lists(later) == [["b", "a"], ["c"], ["b", "a"]]
    assert lists(steps.step_arrange("t")) == [["b", "a"], ["b", "a"], ["c"]]
    assert steps.step_mutate(n=lambda d: d["t"].str.len()).prep().bake()["n"].tolist() == [2, 1, 2]
    assert steps.step_lag("t").prep().bake()["lag_1_t"].tolist() == [[], ["b", "a"], ["c"]]


def test_shares_of_the_tokens_are_tuned_as_shares():
    steps = tokenized().step_tokenfilter("t", min_times=tune(range=(0.01, 0.03)), percentage=True)
    grid = grid_regular(steps.extract_parameter_set_dials(), levels=3)
    np.testing.assert_allclose(grid["min_times"], [0.01, 0.02, 0.03])
