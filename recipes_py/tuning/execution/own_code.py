"""Checking that the user's code still computes what it did when some work was checkpointed.

Work is stored with its evidence, which is the digests of some probes. The probes cover every
setting of that code and, for steps, every fold. Work is reused only if they give the same digests.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from recipes_py.numerics.arrays import Positions
from recipes_py.sources.positions import Fold
from recipes_py.storage.fingerprints import fingerprint, holds_own_code
from recipes_py.tuning.candidates import Candidates
from recipes_py.tuning.execution.probes import Probe

Pair: TypeAlias = tuple[str, str]
"""The names of a setting and a fold. A setting is the part of a candidate that a probe runs."""
Evidence: TypeAlias = Mapping[Pair, str | None]
RunProbes: TypeAlias = Callable[[Candidates, Sequence[Probe]], Iterable[str | None]]


class OwnCode:
    """The probes of one run, each made at most once. The first `shared` steps need none."""

    def __init__(self, folds: Sequence[Fold], shared: int, run: RunProbes) -> None:
        self._given, self._shared, self._run = folds, shared, run
        self._parts: dict[int, tuple[object, str, bool]] = {}
        self._namesakes = Counter[str]()
        self._settings: dict[str, tuple[Candidates, Any, int, int]] = {}
        self._digests: dict[Pair, str | None] = {}

    def keys(self, candidates: Candidates) -> list[tuple[str, ...]]:
        """Return for each candidate its own name, and then those of its settings."""
        keys = []
        for member, engine in enumerate(candidates.engines):
            steps = [self._part(each[member]) for each in candidates.steps]
            tailor = [self._part(each[member]) for each in candidates.adjustments]
            model, settings = self._part(engine), dict[str, tuple[Any, int]]()
            depth = max((at + 1 for at, (_, own) in enumerate(steps) if own), default=0)
            if depth > self._shared:
                settings["steps"] = steps[:depth], depth
            if model[1]:
                settings["model"] = [*steps, model], len(steps)
            if functions := [each for each in tailor if each[1]]:
                settings["tailor"] = functions, len(steps)
            names = [fingerprint([name for name, _ in (*steps, model, *tailor)])]
            for kind, (parts, count) in settings.items():
                names.append(fingerprint(kind, parts))
                self._settings.setdefault(names[-1], (candidates, kind, member, count))
            keys.append(tuple(names))
        return keys

    def evidence(self) -> Evidence:
        """Return the evidence for any work on the candidates that have been named so far."""
        while pairs := list(self._missing()):
            self._probe(pairs)
        return dict(self._digests)

    def unproven(self, old: Evidence) -> set[str] | None:
        """Return the settings and folds whose old probes this run cannot repeat.

        The result is None if any that it can repeat gives another digest.
        """
        pairs = [pair for pair in old if pair[0] in self._settings and pair[1] in self._folds]
        self._probe([pair for pair in pairs if pair not in self._digests])
        if any(self._digests[pair] != old[pair] for pair in pairs):
            return None
        return {name for pair in old for name in pair} - {name for pair in pairs for name in pair}

    @property
    def fits(self) -> int:
        """How many probes have fitted a model."""
        return sum(self._settings[setting][1] == "model" for setting, _ in self._digests)

    def _part(self, part: object) -> tuple[str, bool]:
        """Name a step, an engine or an adjustment, and say whether it holds the user's code."""
        if id(part) not in self._parts:
            name, own = fingerprint(part), holds_own_code(part)
            if own:
                # Two lambdas in a grid have the same fingerprint, so their order tells them apart.
                self._namesakes[name] += 1
                name += f".{self._namesakes[name]}"
            self._parts[id(part)] = part, name, own
        return self._parts[id(part)][1:]

    def _missing(self) -> Iterator[Pair]:
        """Yield pairs that cover each setting and wanted fold that has no successful probe yet."""
        kinds = defaultdict(list)
        for name, (_, kind, _, _) in self._settings.items():
            kinds[kind].append(name)
        for kind, settings in kinds.items():
            folds, own = self._wanted_folds(kind, len(settings)), set(settings)
            passed = [pair for pair, digest in self._digests.items() if digest and pair[0] in own]
            uses = Counter(name for pair in passed for name in pair)
            for name in [*settings, *folds]:
                if uses[name]:
                    continue
                if name in own:
                    pairs = [(name, fold) for fold in (*folds, *self._folds)]
                else:
                    pairs = [(setting, name) for setting in settings]
                if untried := [pair for pair in pairs if pair not in self._digests]:
                    yield (pair := min(untried, key=lambda pair: uses[pair[0]] + uses[pair[1]]))
                    uses.update(pair)

    def _wanted_folds(self, kind: str, settings: int) -> list[str]:
        """Choose the folds to probe.

        A model's probe costs a whole fit, so those are limited to a third of the run's fits.
        """
        folds = list(self._folds)
        most = {"steps": len(folds), "model": max(settings * len(folds) // 3, 2), "tailor": 1}[kind]
        places = np.linspace(0, len(folds) - 1, min(most, len(folds))).round().astype(int)
        return [folds[at] for at in places]

    def _probe(self, pairs: Sequence[Pair]) -> None:
        batches: dict[Candidates, dict[Pair, Probe]] = defaultdict(dict)
        for setting, fold in pairs:
            candidates, kind, member, steps = self._settings[setting]
            rows = None if kind == "steps" else self._assessed
            batches[candidates][setting, fold] = Probe(kind, member, steps, self._folds[fold], rows)
        for candidates, probes in batches.items():
            self._digests |= zip(probes, self._run(candidates, list(probes.values())), strict=True)

    @cached_property
    def _folds(self) -> dict[str, Fold]:
        return {fingerprint(fold): fold for fold in self._given}

    @cached_property
    def _assessed(self) -> Positions:
        """The rows that any fold predicts."""
        assessed = np.zeros(self._given[0].size, dtype=bool)
        for fold in self._given:
            assessed[fold.out_id] = True
        return np.flatnonzero(assessed)
