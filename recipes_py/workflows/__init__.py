"""Workflows, which join a recipe and a model as one thing to fit or tune."""
