"""Models that run on scikit-learn's estimators, and what they share."""
