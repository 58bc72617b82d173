"""A number for each of a column's values."""

from __future__ import annotations

from collections import Counter

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from recipes_py.sql.terms import Part, Term, switch, where

_FEW = 8


@frozen(cache_hash=True)
class Lookup:
    """Makes a term from a number for each of `values`, then for any other, then for missing."""

    key: Term
    values: tuple[float | str, ...]

    def __call__(self, numbers: NDArray[np.float64]) -> Term:
        results: list[Part] = np.where(np.isnan(numbers), np.array(None), numbers).tolist()
        usual, count = Counter(results).most_common(1)[0]
        if count > _FEW and usual != results[-2]:
            # Otherwise each of a column's dummies would list all its levels.
            places = self(np.arange(len(results), dtype=float))
            odd = [(float(at), each) for at, each in enumerate(results) if each != usual]
            term = switch(places, odd, usual)
        else:
            *known, other, missing = results
            pairs = [pair for pair in zip(self.values, known, strict=True) if pair[1] != other]
            listed: Part = switch(self.key, pairs, other) if pairs else other
            if isinstance(listed, Term) and missing == other:
                term = listed
            else:
                term = where(self.key.missing, np.nan if missing is None else missing, listed)
        term.member = self, numbers
        return term
