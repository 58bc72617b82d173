"""Solvers for linear and logistic regression."""
