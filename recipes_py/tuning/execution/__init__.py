"""Running a plan, in this process or on joblib's workers."""
