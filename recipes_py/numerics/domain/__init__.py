"""The region that a PCA or a PLS was fitted in, and how far a row is from it."""
