"""Optional packages, imported on first use."""

from __future__ import annotations

import importlib
from typing import Any

from recipes_py.errors import MissingExtraError


def require_extra(module: str, extra: str, purpose: str, package: str = "") -> Any:
    """An optional module, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise MissingExtraError(
            f"{purpose} needs the `{package}` package. Install it with `pip install {package}`, "
            f'or in the project\'s folder with `pip install ".[{extra}]"`.'
        ) from error
