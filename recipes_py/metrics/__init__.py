"""The metrics, one module per family. `base.py` has the contract."""
