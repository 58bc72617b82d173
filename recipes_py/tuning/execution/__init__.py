"""Running a plan: here, on joblib's workers or on Dask's."""
