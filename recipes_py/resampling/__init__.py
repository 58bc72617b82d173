"""Splits and resample sets, with R's rows for the same seed."""
