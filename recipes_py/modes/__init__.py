"""The kinds of thing that a model can predict. Each is a module here, and an entry in `MODES`."""

from recipes_py.modes.base import Mode
from recipes_py.modes.classification import Classification
from recipes_py.modes.clustering import Clustering
from recipes_py.modes.regression import Regression

MODES: dict[str, Mode] = {
    mode.name: mode for mode in (Regression(), Classification(), Clustering())
}
"""By the name that `set_mode` takes."""
