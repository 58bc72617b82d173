"""How the steps of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    "fitted.bin2factor": adding(others_are_missing=False),
    "fitted.bins": adding(gapless=[], rounds_breaks=False),
    "fitted.bag": adding(passes_new_levels=False),
    "fitted.knn": adding(passes_new_levels=False),
    "fitted.linear": adding(passes_new_levels=False),
    "fitted.mode": adding(passes_new_levels=False),
    "fitted.unknown": adding(passes_new_levels=False),
}
