"""Linear regression: least squares, ridge and the lasso."""
