"""How the engines' fits of format 1 differ from those of format 2."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite, adding

REWRITES: dict[str, Rewrite] = {
    "fit.kmeans": adding(middle=None),
    "part.ensemble": adding(places={"dict": []}, single_precision=True),
}
