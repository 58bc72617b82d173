"""Metrics, tables and curves of predicted classes and their probabilities."""
