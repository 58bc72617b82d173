"""Tuning: candidates, the plan that shares their work, the run, its results and the choice."""
