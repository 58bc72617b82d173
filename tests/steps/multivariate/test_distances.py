import numpy as np
import pandas as pd
import pytest
from support import quiet

from recipes_py import *


@pytest.fixture
def iris():
    return load_dataset("iris")


def by_class(data, method, **arguments):
    start = recipe("Species ~ .", data=data)
    return getattr(start, method)(all_predictors(), class_=all_outcomes(), **arguments).prep()


def test_spatial_signs_of_awkward_rows():
    data = pd.DataFrame({"a": [3e200, np.nan, 0], "b": [4e200, -2, 0]})
    for na_rm, second in [(True, -1), (False, np.nan)]:
        with pytest.warns(MissingResultWarning, match="no direction"):
            baked = recipe(data).step_spatialsign("a", "b", na_rm=na_rm).prep().bake()
        np.testing.assert_allclose(baked, [[0.6, 0.8], [np.nan, second], [np.nan, np.nan]])


def test_places_off_the_globe_fail_at_prep_and_are_missing_at_bake():
    data = pd.DataFrame({"lat": [0, 90, 100], "lon": [180, 0, 0]})
    steps = recipe("~ .", data=data).step_geodist(lat="lat", lon="lon", ref_lat=0, ref_lon=0)
    with pytest.raises(InputError, match="is_lat_lon=False"):
        steps.prep()
    with pytest.warns(MissingResultWarning, match="in 1 row"):
        baked = steps.prep(data[:2]).bake(data)
    np.testing.assert_allclose(baked["geo_dist"] / 6_371_000, [np.pi, np.pi / 2, np.nan])


def test_a_singular_covariance_names_the_class_and_the_cure(iris):
    with pytest.raises(InputError, match="class 'virginica', with 3 rows.*pool=True"):
        by_class(iris[:103], "step_classdist")
    with pytest.raises(InputError, match="cannot be inverted"):
        by_class(iris.assign(twice=2 * iris["Sepal.Width"]), "step_classdist", pool=True)


def test_rows_without_a_class_and_classes_without_rows_are_left_out(iris):
    species = iris["Species"].astype("category").where(iris["Species"] != "setosa")
    with pytest.warns(RecipesWarning, match="nothing from 50 rows"):
        baked = by_class(iris.assign(Species=species), "step_classdist").bake()
    expected = by_class(iris[50:], "step_classdist").bake(iris)
    pd.testing.assert_frame_equal(baked.iloc[:, 5:], expected.iloc[:, 5:])


def test_the_class_must_be_one_nominal_column(iris):
    start = recipe("Species ~ .", data=iris)
    with pytest.raises(ColumnTypeError, match="astype"):
        start.step_classdist("Sepal.Width", class_="Petal.Width").prep()
    with pytest.raises(ColumnError, match="`class_` must choose one column"):
        start.step_classdist("Sepal.Width", class_=everything()).prep()


def test_full_shrinkage_leaves_one_centroid_and_the_columns_are_predictors(iris):
    prepped = by_class(iris, "step_classdist_shrunken", threshold=1)
    assert (prepped.tidy(1).query("type == 'shrunken'")["value"] == 0).all()
    assert prepped.summary()["role"].tolist()[5:] == ["predictor"] * 3


def test_halfspace_depth_of_a_square_and_of_a_line():
    square = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1e6, 0, 1e6], "Species": "s"})
    new = pd.DataFrame({"a": [0.5, 0, 0.4, 2], "b": [5e5, 0, 2e5, 0]})
    assert by_class(square, "step_depth", seed=1).bake(new)["depth_s"].tolist() == [
        0.5,
        0.25,
        0.25,
        0,
    ]
    line = pd.DataFrame({"a": [1, 2, 2, 3, 9], "Species": "s"})
    assert by_class(line, "step_depth").bake()["depth_s"].tolist() == [0.2, 0.6, 0.6, 0.4, 0.2]


def test_depths_follow_their_definitions(iris):
    from scipy.linalg import sqrtm

    rows = iris.iloc[:, :4].to_numpy()
    cloud = rows[50:100]
    whiten = np.linalg.inv(sqrtm(np.cov(cloud.T)))
    squares = (((rows - cloud.mean(axis=0)) @ whiten) ** 2).sum(axis=1)
    baked = by_class(iris, "step_depth", metric="Mahalanobis").bake()
    np.testing.assert_allclose(baked["depth_versicolor"], 1 / (1 + squares))
    prepped = by_class(iris, "step_depth", metric="spatial")
    for at in (0, 60, 120):
        arrows = [(rows[at] - row) @ whiten for row in cloud if (row != rows[at]).any()]
        mean = sum(arrow / np.linalg.norm(arrow) for arrow in arrows) / 50
        assert prepped.bake()["depth_versicolor"][at] == pytest.approx(1 - np.linalg.norm(mean))
    assert prepped.tidy(1)["class"].tolist() == ["Species"] * 4


def test_the_log_of_no_distance_is_reported():
    data = pd.DataFrame({"a": [1, 2, 3], "Species": "s"})
    with pytest.warns(MissingResultWarning, match="log=False"):
        by_class(data, "step_classdist")
    with quiet():
        assert by_class(data, "step_classdist").bake()["classdist_s"][1] == -np.inf
