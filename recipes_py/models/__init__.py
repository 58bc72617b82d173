"""Model specifications, their engines and their fits. `engine.py` has the contract."""
