"""scikit-learn's objects, through skops."""

from __future__ import annotations

import io
import zipfile
from typing import Any

import numpy as np

from recipes_py.errors import StorageError, collecting, warn
from recipes_py.extras import require_extra
from recipes_py.storage.archive import require_modest_size
from recipes_py.storage.forests import packed, unpacked
from recipes_py.storage.names import unnamed

ENGINE_PARTS = frozenset(
    {
        "_loss.CyHalfMultinomialLoss",
        "sklearn._loss.link.IdentityLink",
        "sklearn._loss.link.Interval",
        "sklearn._loss.link.LogitLink",
        "sklearn._loss.link.MultinomialLogit",
        "sklearn._loss.loss.HalfBinomialLoss",
        "sklearn._loss.loss.HalfMultinomialLoss",
        "sklearn._loss.loss.HalfSquaredError",
        "sklearn.calibration._CalibratedClassifier",
        "sklearn.calibration._SigmoidCalibration",
        "sklearn.tree._tree.Tree",
        "numpy.dtype",
    }
)
"""What the package's own engines hold that skops does not trust by itself."""


def _skops() -> Any:
    return require_extra("skops.io", "skops", "A saved scikit-learn object")


def estimator_bytes(estimator: Any) -> bytes:
    skops = _skops()
    try:
        data: bytes = skops.dumps(packed(estimator))
    except Exception as error:
        raise StorageError(f"skops cannot save {type(estimator).__name__}: {error}") from error
    for name in foreign_names(data):
        if "<" in name:
            raise unnamed(name)
    return data


def foreign_names(data: bytes) -> list[str]:
    """The functions and classes in a saved estimator that need the caller's trust."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_modest_size(archive, len(data))
    return [name for name in _skops().get_untrusted_types(data=data) if name not in ENGINE_PARTS]


def sklearn_version() -> str:
    import sklearn

    return str(sklearn.__version__)


def estimator_from(data: bytes, version: str) -> Any:
    """Load an estimator whose `foreign_names` have all been vouched for."""
    trusted, here = [*ENGINE_PARTS, *foreign_names(data)], sklearn_version()
    saved = f"saved with scikit-learn {version}, and this is {here}"
    hint = "Install that version, or fit again."
    try:
        with collecting(foreign=True):
            estimator = unpacked(_skops().loads(data, trusted=trusted))
    except Exception as error:
        if version == here:
            raise
        raise StorageError(f"it was {saved}, which cannot open its estimator. {hint}") from error
    if version != here:
        warn(f"The file was {saved}, which does not promise the same predictions. {hint}")
    _require_sound_trees(estimator, set())
    return estimator


def _require_sound_trees(value: Any, seen: set[int]) -> None:
    """scikit-learn follows a tree's links unchecked, so a bad one would read stray memory."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if type(value).__name__ == "Tree" and type(value).__module__.startswith("sklearn."):
        sound = 0 < value.node_count <= value.capacity
        if sound:
            nodes = np.flatnonzero(value.children_left != -1)
            links = np.array([value.children_left[nodes], value.children_right[nodes]])
            features = value.feature[nodes]
            sound = ((links > nodes) & (links < value.node_count)).all()
            sound &= ((features >= 0) & (features < value.n_features)).all()
        if not sound:
            raise StorageError("it has been altered: a tree's links lead nowhere.")
        return
    parts: Any = getattr(value, "__dict__", value)
    if isinstance(parts, np.ndarray) and parts.dtype == object:
        parts = parts.ravel().tolist()
    if isinstance(parts, dict | list | tuple):
        for part in parts.values() if isinstance(parts, dict) else parts:
            _require_sound_trees(part, seen)
