"""A column for each token: its count in a text, or a weight made from that."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recipes_py.arguments import flag, number, one_of, optional, text
from recipes_py.columns.collation import sorted_levels
from recipes_py.columns.frames import Name, Names, names_of
from recipes_py.errors import listed, warn
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.sparse.block import SparseBlock, Sparsity
from recipes_py.params import text as parameters
from recipes_py.params.tunable import arg
from recipes_py.steps.core.sparse import FittedBlocks, sparse_arg
from recipes_py.steps.core.step import Context
from recipes_py.steps.text.base import TokenStep, tokens_of
from recipes_py.steps.text.words import word_list


@frozen(kw_only=True, eq=False)
class FittedCounts(FittedBlocks):
    vocabularies: dict[Name, tuple[str, ...]]

    def counts(self, x: pd.DataFrame) -> list[SparseBlock]:
        pairs = self.vocabularies.items()
        return [SparseBlock.of(tokens_of(x[name]).counts(tokens)) for name, tokens in pairs]


def _over_rows(block: SparseBlock, sizes: Any) -> SparseBlock:
    """Divide each row by its size. A row that has no token stays all zeros."""
    sizes = np.repeat(np.ravel(sizes), np.diff(block.stored.indptr))
    return evolve(block, stored=block.holding(block.stored.data / sizes))


@frozen(kw_only=True)
class CountStep(TokenStep):
    in_place = False

    def _vocabularies(
        self, x: pd.DataFrame, context: Context, given: Iterable[str] | None
    ) -> dict[Name, tuple[str, ...]]:
        if given is not None:
            return dict.fromkeys(names_of(x), tuple(given))
        found = {name: tokens_of(x[name]).totals(context.weights).index for name in names_of(x)}
        if bare := [name for name, tokens in found.items() if not len(tokens)]:
            warn(f"no training text has a token left in {listed(bare)}, so it gives no columns.")
        return {name: tuple(sorted_levels(tokens)) for name, tokens in found.items()}


def _names(prefix: str, vocabularies: dict[Name, tuple[str, ...]]) -> Names:
    return tuple([f"{prefix}_{n}_{token}" for n, own in vocabularies.items() for token in own])


@frozen(kw_only=True, eq=False)
class FittedTf(FittedCounts):
    scheme: str
    weight: float

    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        return [self._weighted(each) if each.shape[1] else each for each in self.counts(x)]

    def tidy(self) -> pd.DataFrame:
        return super().tidy().assign(value=self.scheme)

    def _weighted(self, counts: SparseBlock) -> SparseBlock:
        match self.scheme:
            case "binary":
                return counts.mapped(lambda values, _: np.sign(values))
            case "log normalization":
                return counts.mapped(lambda values, _: np.log1p(values))
            case "term frequency":
                return _over_rows(counts, counts.stored.sum(axis=1))
            case "double normalization":
                shares = _over_rows(counts, counts.stored.max(axis=1).toarray())
                return shares.mapped(lambda values, _: self.weight + self.weight * values)
        return counts


@frozen(kw_only=True)
class StepTf(CountStep):
    """Replace tokens with a column for each, `tf_<column>_<token>`, that counts it in each text.

    The columns are those of the tokens in the training texts. Any other token is not counted.

    Args:
        weight_scheme: "raw count"; "binary"; "term frequency", the share of the text's counted
            tokens; "log normalization", `log(1 + count)`; or "double normalization", which is
            `weight + weight * count / highest count in the text`. Can be `tune()`.
        weight: See "double normalization". Can be `tune()`.
        vocabulary: The tokens to count, instead of those that were met.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"review": ["good good value", "poor value"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review").step_tf("review")
        >>> rec.prep().bake().to_dict("list")
        {'tf_review_good': [2.0, 0.0], 'tf_review_poor': [0.0, 1.0], 'tf_review_value': [1.0, 1.0]}
    """

    weight_scheme: str = arg(
        one_of(*parameters.WEIGHT_SCHEMES), "raw count", tunable=parameters.weight_scheme()
    )
    weight: float = arg(number(0), 0.5, tunable=parameters.weight())
    vocabulary: Iterable[str] | None = arg(optional(word_list), None)
    prefix: str = arg(text, "tf")
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    tidy_columns = ("value",)

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTf:
        vocabularies = self._vocabularies(x, context, self.vocabulary)
        return FittedTf(
            columns=names_of(x),
            names=_names(self.prefix, vocabularies),
            vocabularies=vocabularies,
            scheme=self.weight_scheme,
            weight=self.weight,
        )


@frozen(kw_only=True, eq=False)
class FittedTfidf(FittedCounts):
    weights: tuple[Floats, ...]
    """For each column, its tokens' inverse document frequencies."""
    norm: str
    sublinear: bool

    def blocks(self, x: pd.DataFrame) -> list[SparseBlock]:
        return list(map(self._weighted, self.counts(x), self.weights))

    def tidy(self) -> pd.DataFrame:
        rows = [(name, token) for name, own in self.vocabularies.items() for token in own]
        table = pd.DataFrame(rows, columns=["terms", "token"])
        return table.assign(weight=np.concatenate(self.weights))

    def _weighted(self, counts: SparseBlock, weights: Floats) -> SparseBlock:
        if self.sublinear:
            counts = evolve(counts, stored=counts.holding(1 + np.log(counts.stored.data)))
        if self.norm != "none":
            power = 1 if self.norm == "l1" else 2
            sums = counts.holding(counts.stored.data**power).sum(axis=1)
            counts = _over_rows(counts, sums ** (1 / power))
        return counts.mapped(lambda values, at: values * weights[at])


@frozen(kw_only=True)
class StepTfidf(CountStep):
    """Replace tokens with their tf-idf, in a column for each: `tfidf_<column>_<token>`.

    A token's count is divided by the sum of the text's counts, and multiplied by `log(1 + texts /
    texts that have the token)` in the training rows. So a rare token weighs more. This is R's
    formula, and not scikit-learn's. `tidy()` gives each token's weight.

    Args:
        vocabulary: The tokens to count, instead of those that were met. One that no training text
            has gets a weight of 0.
        smooth_idf: If False, the 1 is not added.
        norm: Divide a text's counts by their sum ("l1"), by their length ("l2") or by "none".
        sublinear_tf: First replace each count with `1 + log(count)`.
        prefix: How the names of the new columns start.

    Examples:
        >>> d = pd.DataFrame({"review": ["good value", "poor value"]})
        >>> rec = recipe("~ .", data=d).step_tokenize("review").step_tfidf("review")
        >>> rec.prep().bake().round(2).iloc[0].to_dict()
        {'tfidf_review_good': 0.55, 'tfidf_review_poor': 0.0, 'tfidf_review_value': 0.35}
    """

    vocabulary: Iterable[str] | None = arg(optional(word_list), None)
    smooth_idf: bool = arg(flag, True)
    norm: str = arg(one_of("l1", "l2", "none"), "l1")
    sublinear_tf: bool = arg(flag, False)
    prefix: str = arg(text, "tfidf")
    sparse: Sparsity = sparse_arg()
    keep_original_cols: bool = arg(flag, False)

    tidy_columns = ("token", "weight")

    def prep(self, x: pd.DataFrame, context: Context) -> FittedTfidf:
        vocabularies, weights = self._vocabularies(x, context, self.vocabulary), []
        for name, tokens in vocabularies.items():
            texts = tokens_of(x[name]).totals(context.weights, once_each=True)
            ratios = context.batch.observations / texts.reindex(pd.Index(tokens, dtype=object))
            weights.append(np.nan_to_num(np.log(ratios.to_numpy() + self.smooth_idf)))
        return FittedTfidf(
            columns=names_of(x),
            names=_names(self.prefix, vocabularies),
            vocabularies=vocabularies,
            weights=tuple(weights),
            norm=self.norm,
            sublinear=self.sublinear_tf,
        )
