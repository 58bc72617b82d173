"""Arithmetic on columns that acts as NumPy's does, written as one query. It needs sqlglot."""
