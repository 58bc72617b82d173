"""How some objects of format 2 differ from those of format 3."""

from __future__ import annotations

from recipes_py.storage.rewrites import Rewrite

REWRITES: dict[str, Rewrite] = {}
