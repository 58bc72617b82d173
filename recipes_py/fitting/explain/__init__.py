"""Why a fit predicts what it does: importance, partial dependence and Shapley values."""
