"""A boosting library's trees as plain arrays. Their splits may test for any set of levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from attrs import define, evolve, field

from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.trees.plain import TreeNodes

Link: TypeAlias = Literal["identity", "log", "logit"]


@define(eq=False)
class LevelSetTrees:
    """Trees that read the predictors and, after those, a column for each set of levels.

    Such a column is 0 for the levels that go left, and 1 for those that go right. So every split
    is a threshold, as in our other trees.
    """

    width: int
    link: Link | None
    """How predictions relate to the sum of the trees. None if they are not made from that sum."""
    single_precision: bool = False
    trees: list[tuple[int, TreeNodes]] = field(factory=list)
    """Each tree, with the number of the output that it adds to."""
    sets: dict[tuple[int, tuple[int, ...], bool], int] = field(factory=dict)
    """Each further column, by its predictor, its listed codes, and whether those go left."""

    def add(
        self,
        tree: TreeNodes,
        output: int,
        sets: Mapping[int, Sequence[int]],
        *,
        listed_go_left: bool,
    ) -> None:
        """Add a tree, given the codes that some nodes list. Refuse links that lead nowhere."""
        splits, size = tree.left >= 0, len(tree.left)
        links, read = np.append(tree.left[splits], tree.right[splits]), tree.column[splits]
        # No node has two parents, and the root has none, so no walk can go round in a circle.
        sound = len(np.unique(links)) == len(links) and ((links > 0) & (links < size)).all()
        if not (sound and ((read >= 0) & (read < self.width)).all()):
            raise ValueError("a tree's links lead nowhere")
        column, threshold = tree.column.copy(), tree.threshold.copy()
        for node, codes in sets.items():
            key = int(column[node]), tuple(codes), listed_go_left
            column[node] = self.sets.setdefault(key, self.width + len(self.sets))
            threshold[node] = 0.5
        self.trees.append((output, evolve(tree, column=column, threshold=threshold)))

    def set_columns(self, codes: Mapping[int, Floats]) -> list[tuple[int, Floats]]:
        """Return each further column's predictor, and its values for that predictor's `codes`."""
        return [
            (at, np.where(np.isnan(codes[at]), np.nan, np.isin(codes[at], listed) != go_left))
            for at, listed, go_left in self.sets
        ]

    def sums_for_missing(self) -> Floats:
        """Return each output's sum for a row in which every predictor is missing."""
        row = np.full((1, self.width + len(self.sets)), np.nan)
        values = [tree.predict(row)[0] for _, tree in self.trees]
        return np.bincount([output for output, _ in self.trees], values).astype(float)
