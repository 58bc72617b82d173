"""R's tidymodels for pandas: recipes, workflows and fast tuning."""

import importlib

from recipes_py.other_names import hint_for

# Each name is imported on first use. `__init__.pyi`, which is generated from this, tells editors.
_PUBLIC = {
    "analysis.latent_fitting": "pcr plsr",
    "analysis.linear_model": "lm",
    "analysis.principal_components": "prcomp",
    "columns.kinds": """
        all_date all_date_predictors all_datetime all_datetime_predictors all_double
        all_double_predictors all_factor all_factor_predictors all_integer all_integer_predictors
        all_logical all_logical_predictors all_nominal all_nominal_predictors all_numeric
        all_numeric_predictors all_ordered all_ordered_predictors all_outcomes all_predictors
        all_string all_string_predictors all_tokenized all_tokenized_predictors all_unordered
        all_unordered_predictors
    """,
    "columns.ordering": "desc",
    "columns.selectors": """
        Selector all_of any_of contains ends_with everything has_role has_type matches starts_with
        where
    """,
    "columns.weights": "frequency_weights importance_weights",
    "datasets": "load_dataset",
    "errors": """
        ArgumentError ArgumentTypeError ColumnError ColumnTypeError FitError InputError
        MissingExtraError MissingResultWarning RecipesError RecipesWarning StorageError
        TooLargeError
    """,
    "fitting.fitted_workflow": "FittedWorkflow",
    "loading": "load",
    "metrics.base": "metric_set",
    "metrics.classification.classes": """
        accuracy bal_accuracy detection_prevalence f_meas j_index kap mcc npv ppv precision recall
        sens sensitivity spec specificity
    """,
    "metrics.clusters": "cluster_metric_set silhouette_avg sse_ratio sse_total sse_within_total",
    "metrics.classification.confusion": "conf_mat",
    "metrics.classification.curves": "pr_curve roc_curve",
    "metrics.custom": "metric_tweak new_class_metric new_numeric_metric new_prob_metric",
    "metrics.regression.numeric": """
        ccc huber_loss mae mape mpe msd rmse rpd rpiq rsq rsq_trad smape
    """,
    "metrics.classification.probability": """
        average_precision brier_class gain_capture mn_log_loss pr_auc roc_auc roc_aunp roc_aunu
    """,
    "metrics.calibration": "cal_plot_breaks cal_plot_regression",
    "metrics.regression.error_ratios": "iic mase",
    "metrics.classification.gains": "gain_curve lift_curve",
    "metrics.losses": "classification_cost huber_loss_pseudo poisson_log_loss",
    "metrics.classification.thresholds": "threshold_perf",
    "metrics.vectors": """
        accuracy_vec average_precision_vec bal_accuracy_vec brier_class_vec ccc_vec
        classification_cost_vec detection_prevalence_vec f_meas_vec gain_capture_vec
        huber_loss_pseudo_vec huber_loss_vec iic_vec j_index_vec kap_vec mae_vec mape_vec mase_vec
        mcc_vec mn_log_loss_vec mpe_vec msd_vec npv_vec poisson_log_loss_vec ppv_vec pr_auc_vec
        precision_vec recall_vec rmse_vec roc_auc_vec roc_aunp_vec roc_aunu_vec rpd_vec rpiq_vec
        rsq_trad_vec rsq_vec sens_vec sensitivity_vec smape_vec spec_vec specificity_vec
    """,
    "models.estimators.any_estimator": "sklearn_model",
    "models.trees.boosting": "boost_tree",
    "models.estimators.clustering": "k_means",
    "models.estimators.hierarchical": "hier_clust",
    "models.trees.forest": "rand_forest",
    "models.estimators.knn": "nearest_neighbor",
    "models.linear.specs": "linear_reg",
    "models.logistic.specs": "logistic_reg multinom_reg",
    "models.estimators.network": "mlp",
    "models.bayes.discriminant": "discrim_linear discrim_quad discrim_regularized",
    "models.bayes.naive": "naive_Bayes",
    "models.counts.specs": "poisson_reg",
    "models.pls": "pls",
    "models.trees.bagging": "bag_tree",
    "models.null": "null_model",
    "models.core.spec": "ModelSpec",
    "models.estimators.svm": "svm_linear svm_poly svm_rbf",
    "models.trees.tree": "decision_tree",
    "params.catalog": """
        activation cost cost_complexity deg_free degree degree_int dist_power epochs freq_cut
        harmonic_frequency hidden_units kernel_offset learn_rate loss_reduction min_n min_unique
        min_dist
        mixture mtry neighbors num_breaks num_clusters num_comp num_terms over_ratio penalty
        rbf_sigma sample_prop scale_factor spline_degree stop_iter summary_stat svm_margin threshold
        tree_depth trees trim_amount under_ratio unique_cut weight_func window_size
        Laplace class_cost predictor_prop prop_terms smoothness
        cut_height linkage_method buffer cal_method_class cal_method_reg lower_limit upper_limit
        asymmetry deriv stiffness frac_common_cov frac_identity prod_degree
    """,
    "params.grids": "grid_latin_hypercube grid_random grid_regular grid_space_filling parameters",
    "params.text": """
        max_times max_tokens min_times num_hash num_tokens signed_hash token weight weight_scheme
    """,
    "params.tunable": "tune",
    "recipes.prepped_recipe": "PreppedRecipe",
    "recipes.recipe": "Recipe recipe",
    "resampling.group_splits": "group_bootstraps group_initial_split group_mc_cv group_vfold_cv",
    "resampling.kennard_stone": "kennard_stone_split",
    "resampling.manual_splits": "from_splitter make_splits manual_rset",
    "resampling.nested": "nested_cv",
    "resampling.random_splits": "bootstraps initial_split loo_cv mc_cv vfold_cv",
    "resampling.splits": "Resamples Split",
    "resampling.time_splits": """
        initial_time_split rolling_origin sliding_index sliding_period sliding_window
    """,
    "resampling.validation_splits": "initial_validation_split",
    "steps.core.step": "Context FittedStep Step",
    "steps.imputing.models": "imp_vars",
    "steps.terms.interactions": "denom_vars",
    "rng": "set_seed",
    "tailors.tailor": "Tailor tailor",
    "tuning.results": "TuneResults",
    "workflows.sets": "WorkflowSet as_workflow_set workflow_set",
    "workflows.stacks": "stacks",
    "workflows.workflow": "Workflow workflow",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        hint = f". {hint_for(name)}" if hint_for(name) else ""
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}{hint}")
    from recipes_py.verbs import verb

    found = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if (value := verb(found)) is not found:
        # This is where pickle will find it.
        value.__module__ = __name__
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return __all__
