"""Every step that is a method of `Recipe`, by its module, which is imported on first use."""

from __future__ import annotations

import importlib

from recipes_py.steps.base import Step

_FAMILIES = {
    "bins": "step_cut step_discretize",
    "categories": "step_novel step_other step_relevel step_unorder",
    "checks": "check_class check_cols check_missing check_new_values check_range",
    "class_distances": "step_classdist step_classdist_shrunken step_depth",
    "components": "step_pca step_pls",
    "conversions": "step_bin2factor step_factor2string step_num2factor step_string2factor",
    "dates": "step_date step_time",
    "dummies": "step_dummy",
    "embeddings": "step_isomap step_kpca step_kpca_poly step_kpca_rbf",
    "factorisations": "step_ica step_nnmf_sparse",
    "filters": "step_corr step_filter_missing step_lincomb step_nzv step_rm step_zv",
    "geometry": "step_geodist step_spatialsign",
    "harmonics": "step_harmonic",
    "holiday": "step_holiday",
    "imputing": """
        step_impute_lower step_impute_mean step_impute_median step_impute_mode step_impute_roll
        step_indicate_na step_unknown
    """,
    "imputing_models": "step_impute_bag step_impute_knn step_impute_linear",
    "interactions": "step_interact step_ratio",
    "intercept": "step_intercept",
    "multi_dummies": "step_dummy_extract step_dummy_multi_choice",
    "patterns": "step_count step_regex",
    "polynomials": "step_poly step_poly_bernstein",
    "powers": "step_BoxCox step_YeoJohnson",
    "profile": "step_profile",
    "ranges": "step_percentile step_range",
    "reshaping": "step_mutate step_rename step_rename_at",
    "rows": "step_arrange step_filter step_naomit step_slice",
    "sampling": "step_downsample step_sample step_shuffle step_upsample",
    "scaling": "step_center step_normalize step_scale",
    "scores": "step_integer step_ordinalscore",
    "sequences": "step_lag step_window",
    "splines": """
        step_bs step_ns step_spline_b step_spline_convex step_spline_monotone step_spline_natural
        step_spline_nonnegative
    """,
    "stepwise": "step_select_backward",
    "target_encoding": "step_target_encode",
    "transformers": "step_sklearn",
    "transforms": """
        step_hyperbolic step_inverse step_invlogit step_log step_logit step_relu step_sqrt
    """,
}
STEP_HOMES = {name: module for module, names in _FAMILIES.items() for name in names.split()}


def step_class(name: str) -> type[Step]:
    """The class of a method: `step_impute_mean` has `StepImputeMean`."""
    module = importlib.import_module(f"recipes_py.steps.{STEP_HOMES[name]}")
    kind: type[Step] = getattr(module, "".join(w[0].upper() + w[1:] for w in name.split("_")))
    return kind
