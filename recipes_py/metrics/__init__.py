"""The metrics, one module per family. `base.py` has the contract."""

import sys
from types import ModuleType
from typing import NoReturn

from recipes_py.errors import ArgumentTypeError
from recipes_py.other_names import hint_for


class _NotRsFunction(ModuleType):
    """This package stands where R's users look for `metrics()`, so calling it must help them."""

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise ArgumentTypeError(f"There is no metrics(). {hint_for('metrics')}")


sys.modules[__name__].__class__ = _NotRsFunction
