"""Metrics of a numeric outcome."""
