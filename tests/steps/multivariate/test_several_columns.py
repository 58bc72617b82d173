"""The steps that combine several columns: against R, and through the conformance check."""

import numpy as np
import pandas as pd
import pytest
from support import assert_matches_r, quiet, reference, step_case

from recipes_py import *
from recipes_py.params.tunable import with_seed
from recipes_py.testing import assert_valid_step

SIZES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
PLACE = {"lat": "bill_length_mm", "lon": "bill_depth_mm"}


def scaled(r):
    return r.step_normalize(SIZES)


def shrunken(r, **arguments):
    return r.step_classdist_shrunken(SIZES, class_="species", **arguments)


WITH_GAPS = {
    "interact": lambda r: r.step_dummy("species").step_interact(
        terms="~ body_mass_g:starts_with('species')", sep="*", keep_original_cols=False
    ),
    "ratio": lambda r: r.step_ratio(SIZES, denom=["flipper_length_mm", "bill_depth_mm"]),
    "ratio_named": lambda r: r.step_ratio(
        "body_mass_g",
        denom=starts_with("bill"),
        naming="{} per {}".format,
        keep_original_cols=False,
    ),
    "spatialsign": lambda r: scaled(r).step_spatialsign(SIZES),
}
COMPLETE = {
    "geodist": lambda r: r.step_geodist(**PLACE, ref_lat=-33.9, ref_lon=151.2),
    "geodist_plane": lambda r: r.step_geodist(
        **PLACE,
        ref_lat=300,
        ref_lon=2,
        is_lat_lon=False,
        log=True,
        name="far",
        keep_original_cols=False,
    ),
    "classdist": lambda r: r.step_classdist(SIZES, class_="species"),
    "classdist_pooled": lambda r: r.step_classdist(
        SIZES, class_="island", pool=True, log=False, prefix="to_", keep_original_cols=False
    ),
    "classdist_own": lambda r: r.step_classdist(
        SIZES, class_="sex", mean_func=np.median, cov_func=lambda x: x.cov() + np.eye(4)
    ),
    "shrunken": shrunken,
    "shrunken_other": lambda r: shrunken(scaled(r), threshold=0, sd_offset=0.9, log=False),
    "shrunken_little": lambda r: shrunken(r, threshold=0.05, sd_offset=0),
}
KERNELS = {
    "kpca": lambda r: r.step_kpca(SIZES),
    "kpca_laplace": lambda r: r.step_kpca(
        SIZES, num_comp=2, kernel="laplacedot", kpar={"sigma": 0.5}
    ),
    "kpca_linear": lambda r: r.step_kpca(SIZES, num_comp=3, kernel="vanilladot"),
    "kpca_poly": lambda r: r.step_kpca_poly(SIZES),
    "kpca_poly_other": lambda r: r.step_kpca_poly(
        SIZES, num_comp=3, degree=3, scale_factor=0.01, offset=2
    ),
    "kpca_rbf": lambda r: r.step_kpca_rbf(
        SIZES, num_comp=2, sigma=0.01, prefix="k", keep_original_cols=True
    ),
}


@pytest.mark.parametrize("name", WITH_GAPS | COMPLETE)
def test_step_matches_r(name, penguins):
    data = penguins if name in COMPLETE else load_dataset("penguins")
    baked, table = step_case(data, (WITH_GAPS | COMPLETE)[name])
    expected = reference("several_columns")[name]
    assert_matches_r(baked, expected["baked"])
    assert_matches_r(table, expected["tidy"])


def test_nominal_interactions_match_r_under_the_names_of_dummies():
    baked, table = step_case(
        load_dataset("penguins"), lambda r: r.step_interact("~ species:island + body_mass_g:sex")
    )
    assert "species_Gentoo_x_island_Dream" in baked
    expected = reference("several_columns")["interact_nominal"]
    baked.columns = baked.columns.str.replace("(species|island|sex)_", r"\1", regex=True)
    assert_matches_r(baked, expected["baked"])
    assert_matches_r(table, expected["tidy"])


@pytest.mark.parametrize("formula", reference("several_columns")["formulas"])
def test_formula_expands_as_in_r(formula):
    expected = reference("several_columns")["formulas"][formula]
    data = pd.DataFrame(expected["baked"]).iloc[:, :5]
    prepped = recipe("~ .", data=data).step_interact(formula).prep()
    assert_matches_r(prepped.bake(data), expected["baked"])
    assert prepped.tidy(1)["terms"].tolist() == expected["terms"]


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_pca_matches_r_up_to_sign(name, penguins):
    baked, table = step_case(penguins, lambda r: KERNELS[name](scaled(r)))
    expected = reference("several_columns")[name]
    for column in baked.filter(regex=r"^k(PC)?\d"):
        baked[column] *= np.sign(baked[column] @ np.array(expected["baked"][column]))
    assert_matches_r(baked, expected["baked"])
    assert_matches_r(table, expected["tidy"])


def test_ica_finds_the_components_that_r_finds(penguins):
    baked, table = step_case(
        penguins, lambda r: scaled(r).step_ica(SIZES, num_comp=2, tol=1e-14, maxit=5000, seed=1)
    )
    expected = reference("several_columns")["ica"]
    ours, theirs = baked[["IC1", "IC2"]].to_numpy(), pd.DataFrame(expected["baked"])[["IC1", "IC2"]]
    # R's order and signs are random. The search stops at an angle of about sqrt(tol).
    pairing = np.linalg.lstsq(ours, theirs.to_numpy(), rcond=None)[0].round()
    np.testing.assert_array_equal(pairing @ pairing.T, np.eye(2))
    np.testing.assert_allclose(ours @ pairing, theirs, atol=1e-5)
    table["value"] = (table["value"].to_numpy().reshape(4, 2) @ pairing).ravel()
    assert_matches_r(table, expected["tidy"], atol=1e-5)


def test_one_non_negative_component_matches_r(penguins):
    baked, table = step_case(
        penguins, lambda r: r.step_scale(SIZES).step_nnmf_sparse(SIZES, num_comp=1, penalty=1e-12)
    )
    assert_matches_r(baked, reference("several_columns")["nnmf"]["baked"])
    assert_matches_r(table, reference("several_columns")["nnmf"]["tidy"])


def test_shrinkage_does_not_depend_on_the_signs_of_the_columns_as_it_does_in_r(penguins):
    r = reference("several_columns")
    plain, mirrored = (r[n]["baked"]["classdist_Gentoo"] for n in ("shrunken", "shrunken_mirrored"))
    assert not np.allclose(plain, mirrored)
    baked, _ = step_case(penguins.assign(**-penguins[SIZES]), shrunken)
    np.testing.assert_allclose(baked["classdist_Gentoo"], plain)


CONFORMING = {
    "interact": lambda r: r.step_interact("~ ends_with('mm')^2 + body_mass_g:sex"),
    "ratio": lambda r: r.step_ratio(SIZES, denom="body_mass_g"),
    "spatialsign": lambda r: r.step_spatialsign(SIZES),
    "geodist": COMPLETE["geodist"],
    "classdist": COMPLETE["classdist"],
    "classdist_shrunken": shrunken,
    "halfspace": lambda r: r.step_depth(SIZES, class_="species", num_directions=20),
    "Mahalanobis": lambda r: r.step_depth(SIZES, class_="species", metric="Mahalanobis"),
    "spatial": lambda r: r.step_depth(SIZES, class_="species", metric="spatial"),
    "ica": lambda r: r.step_ica(SIZES, num_comp=2),
    "kpca": KERNELS["kpca_laplace"],
    "kpca_poly": lambda r: r.step_kpca_poly(SIZES[:2], num_comp=2),
    "kpca_rbf": KERNELS["kpca_rbf"],
    "isomap": lambda r: r.step_isomap(SIZES, num_terms=2, neighbors=20),
    "nnmf_sparse": lambda r: r.step_nnmf_sparse(SIZES, maxit=5),
}


@pytest.mark.parametrize("name", CONFORMING)
def test_step_conforms(name, penguins):
    assert_valid_step(CONFORMING[name](recipe(penguins)).steps[0], penguins[::5], outcome="species")


@pytest.mark.parametrize("name", CONFORMING)
def test_storage_does_not_matter_and_infinite_rows_spoil_no_others(name, penguins):
    data = penguins[::5]
    start = recipe("species ~ .", data=data)
    steps = start.add_step(with_seed(CONFORMING[name](start).steps[0]))
    prepped = steps.prep()
    made = list(prepped._preprocessor.steps[0].adds + prepped._preprocessor.steps[0].writes)
    expected = prepped.bake(data)[made]
    arrow = data.convert_dtypes(dtype_backend="pyarrow")
    pd.testing.assert_frame_equal(
        steps.prep(arrow).bake(arrow.drop(columns="species"))[made], expected
    )
    endless = data.assign(bill_length_mm=[np.inf, *data["bill_length_mm"][1:]])
    with quiet():
        baked = prepped.bake(endless)[made]
    assert not np.isfinite(baked.iloc[0]).all()
    pd.testing.assert_frame_equal(baked[1:], expected[1:])


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("step_ratio", {}, "`denom` is required"),
        ("step_ratio", {"denom": 1.5}, "`denom` must be column names"),
        ("step_classdist", {"class_": []}, "`class_` must be column names"),
        ("step_geodist", {**PLACE, "ref_lat": 91, "ref_lon": 0}, "`ref_lat` must be"),
        ("step_depth", {"class_": "sex", "metric": "zonoid"}, "'zonoid' is not supported"),
        ("step_depth", {"class_": "sex", "metric": "spatial", "num_directions": 5}, "only for"),
        ("step_kpca", {"kernel": "besseldot"}, "got 'besseldot'"),
        ("step_kpca", {"kernel": "polydot", "kpar": {"sigma": 1}}, "takes 'degree'"),
        ("step_kpca", {"kpar": {"sigma": -1}}, "`sigma` must be a number above 0"),
        ("step_ica", {"fun": "exp", "alpha": 2}, "only for"),
    ],
)
def test_bad_arguments_fail_where_they_are_written(method, arguments, message, penguins):
    with pytest.raises(ArgumentError, match=message):
        getattr(recipe(penguins), method)(**arguments)
