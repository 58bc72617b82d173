"""Names that R scripts use and this package does not, each with what to write instead."""

_RENAMED = """
    pull_workflow_fit extract_fit_parsnip  pull_workflow_prepped_recipe extract_recipe
    pull_workflow_preprocessor extract_preprocessor  pull_workflow_spec extract_spec_parsnip
    pull_workflow_set_result extract_workflow_set_result  pull_workflow extract_workflow
    extract_model extract_fit_engine  pull_dials_object extract_parameter_dials
    step_knnimpute step_impute_knn  step_meanimpute step_impute_mean
    step_medianimpute step_impute_median  step_modeimpute step_impute_mode
    step_bagimpute step_impute_bag  step_lowerimpute step_impute_lower
    step_rollimpute step_impute_roll  step_nnmf step_nnmf_sparse
    step_lencode step_target_encode  step_lencode_glm step_target_encode
    step_lencode_mixed step_target_encode  step_lencode_bayes step_target_encode
    step_yeojohnson step_YeoJohnson  step_boxcox step_BoxCox  naive_bayes naive_Bayes
    grid_max_entropy grid_space_filling  tune_race_win_loss tune_race_anova
    tune_sim_anneal tune_bayes  varying tune
    mnLogLoss mn_log_loss  add_postprocessor add_tailor  one_of any_of
    save_model save  bundle save  orbital to_sql  tidypredict_sql to_sql
    vi_model vi  vi_permute vi  vi_shap vi  explain_tidymodels contributions
    predict_parts contributions  model_profile partial_dependence
"""

_KEYWORDS = "Give its arguments to the run as plain keywords, such as save_pred=True."
_SCALES = ("log10", "log2", "log", "identity")
_OTHERS = {
    "metrics": "Use metric_set(rmse, rsq, mae) or metric_set(accuracy, kap), and call that.",
    "validation_split": "Use initial_validation_split(data).validation_set().",
    "validation_time_split": "Use sliding_window(), or make_splits() and manual_rset().",
    "step_select": "Use step_rm() with a minus, as in step_rm(all_predictors(), -all_of('a')).",
    "coord_obs_pred": "Use the results' autoplot(type='observed'), or cal_plot_regression().",
    "parameters": "Use extract_parameter_set_dials().",
    "tidymodels_prefer": "Leave it out: no name here hides another.",
    **{f"control_{run}": _KEYWORDS for run in ("grid", "resamples", "race", "bayes", "last_fit")},
    **{f"control_stack_{run}": "Give the run save_pred=True." for run in ("grid", "resamples")},
    **{f"{name}_trans": f"Write trans={name!r}." for name in _SCALES},
    **{f"transform_{name}": f"Write trans={name!r}." for name in _SCALES},
}


def hint_for(name: str) -> str:
    """Return what to use in place of one of R's names, or "" if it is no such name."""
    words = _RENAMED.split()
    if new := dict(zip(words[::2], words[1::2], strict=True)).get(name):
        return f"Use {new}()."
    return _OTHERS.get(name, "")
