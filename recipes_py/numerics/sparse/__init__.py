"""One matrix of dense and sparse blocks, and the work that never makes it dense."""
