"""A model specification: what kind of model, in which mode, on which engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import pandas as pd
from attrs import evolve, field, frozen

from recipes_py.arguments import Check, number, one_of, optional, whole
from recipes_py.catalog import public
from recipes_py.columns.frames import Frame, as_frame, is_frame
from recipes_py.columns.weights import CaseWeights, check_case_weights
from recipes_py.errors import ArgumentError, listed, located
from recipes_py.models.core.engine import Engine
from recipes_py.models.core.inputs import formula_batch
from recipes_py.models.core.model import ResolvedModel, engine_parameters
from recipes_py.models.core.model_fit import ModelFit
from recipes_py.models.core.r_arguments import THREADS, idle_check, our_spelling
from recipes_py.modes import MODES
from recipes_py.params.parameter import Parameter, ParameterSet
from recipes_py.params.tunable import Tune, as_candidate, checked, require_filled, spread_field
from recipes_py.verbs import Public


@frozen(repr=False)
class ModelSpec(Public):
    """What `linear_reg()` and its like return. Every method gives a new specification."""

    model: str
    _engines: tuple[type[Engine], ...]
    """The engines, with the default first. Two with the same name are for different modes."""
    mode: str | None = None
    _chosen: str | None = None
    _arguments: Mapping[str, Any] = field(factory=dict, hash=False)

    @property
    def engine(self) -> str:
        return self._chosen or self._engines[0].name

    @property
    def args(self) -> dict[str, Any]:
        return dict(self._arguments)

    def set_mode(self, mode: str) -> ModelSpec:
        """Choose "regression" or "classification", of those that the model has."""
        modes = dict.fromkeys(each for engine in self._engines for each in engine.modes)
        with located(self.model):
            return evolve(self, mode=one_of(*modes)("mode", mode))

    def set_engine(self, engine: str, **arguments: Any) -> ModelSpec:
        """Choose the method that fits the model, and set any arguments of its own.

        Those of R's that change no result, such as `verbose`, `num_threads` or `keep_inbag`, are
        accepted and do nothing. Any other that the engine does not use is an error.
        """
        names = dict.fromkeys(name for each in self._engines for name in (each.name, *each.aliases))
        with located(self.model):
            one_of(*names)("engine", engine)
        return evolve(self, chosen=engine).set_args(**arguments)

    def set_args(self, **arguments: Any) -> ModelSpec:
        """Change some arguments. None puts one back to its default."""
        if any("nthread" in attrs.fields_dict(each) for each in self._engines):
            arguments = {"nthread" if k in THREADS else k: v for k, v in arguments.items()}
        merged = {k: v for k, v in {**self._arguments, **arguments}.items() if v is not None}
        spec = evolve(self, arguments=merged)
        # Until an engine is chosen, an argument may be meant for any of them.
        possible = [spec._engine_class] if self._chosen else self._engines
        with located(self.model):
            for name, value in merged.items():
                if check := spec._idle_check(name, possible):
                    check(name, value)
                elif field := spec._field(name, possible):
                    checked(field, value)
                else:
                    _check_further(name, value, possible)
        return spec

    def extract_parameter_dials(self, parameter: str) -> Parameter:
        """Return the range of the `tune()` with this id."""
        return self.extract_parameter_set_dials()[parameter]

    def extract_parameter_set_dials(self) -> ParameterSet:
        """Return the arguments left as `tune()`."""
        return engine_parameters(self.model, engine_of(self))

    def finalize_model(self, parameters: Mapping[str, Any] | pd.DataFrame) -> ModelSpec:
        """Return the specification with every `tune()` replaced by its value."""
        ids = {k: v.id or k for k, v in self._arguments.items() if isinstance(v, Tune)}
        values = as_candidate(parameters, ids.values())
        return self.set_args(**{name: values[id] for name, id in ids.items()})

    def fit(
        self, formula: str, data: Frame, *, case_weights: CaseWeights | None = None
    ) -> ModelFit:
        """Fit the model by a formula, as `lm()` reads one, without a recipe."""
        require_filled(self.extract_parameter_set_dials(), "fit")
        model = resolved_model_of(self)
        with located(self.model):
            weights = optional(check_case_weights)("case_weights", case_weights)
            inputs = formula_batch(formula, as_frame(data), weights, model.mode, model.engine)
        return ModelFit(model.fit(*inputs))

    def fit_xy(self, x: Frame, y: Any, *, case_weights: CaseWeights | None = None) -> ModelFit:
        """Fit the model to a frame of predictors and an outcome, whose rows pair up by position.

        Args:
            x: The predictors, and the column of any `case_weights`.
            y: A Series, a list or an array; or a frame of several outcomes.
            case_weights: `frequency_weights()` or `importance_weights()` of a column of `x`.

        >>> linear_reg().fit_xy(pd.DataFrame({"km": [1, 2, 4]}), [9, 7, 4]).tidy()["term"].tolist()
        ['(Intercept)', 'km']
        """
        frame, name = as_frame(x, "x"), getattr(y, "name", None) or ".outcome"
        outcomes = as_frame(y, "y") if is_frame(y) else pd.Series(y, name=name).to_frame()
        if len(outcomes) != len(frame):
            raise ArgumentError(f"`x` has {len(frame):,} rows, and `y` has {len(outcomes):,}.")
        if both := [each for each in outcomes.columns if each in frame.columns]:
            raise ArgumentError(f"`x` has the outcome {listed(both)} too. Drop it from `x`.")
        data = pd.concat([frame, outcomes.rename(columns=str).set_axis(frame.index)], axis=1)
        left = " + ".join(f"`{each}`" for each in outcomes.columns)
        return self.fit(f"{left} ~ .", data, case_weights=case_weights)

    def fit_resamples(self, preprocessor: Any, resamples: Any, **arguments: Any) -> Any:
        """Call `workflow(preprocessor, self).fit_resamples(resamples, ...)`."""
        return public("workflow")(preprocessor, self).fit_resamples(resamples, **arguments)

    def tune_grid(self, preprocessor: Any, resamples: Any, **arguments: Any) -> Any:
        """Call `workflow(preprocessor, self).tune_grid(resamples, ...)`."""
        return public("workflow")(preprocessor, self).tune_grid(resamples, **arguments)

    def tune_race_anova(self, preprocessor: Any, resamples: Any, **arguments: Any) -> Any:
        """Call `workflow(preprocessor, self).tune_race_anova(resamples, ...)`."""
        return public("workflow")(preprocessor, self).tune_race_anova(resamples, **arguments)

    def tune_bayes(self, preprocessor: Any, resamples: Any, **arguments: Any) -> Any:
        """Call `workflow(preprocessor, self).tune_bayes(resamples, ...)`."""
        return public("workflow")(preprocessor, self).tune_bayes(resamples, **arguments)

    def last_fit(self, preprocessor: Any, split: Any, **arguments: Any) -> Any:
        """Call `workflow(preprocessor, self).last_fit(split, ...)`."""
        return public("workflow")(preprocessor, self).last_fit(split, **arguments)

    def _make_engine(self) -> Engine:
        kind = self._engine_class
        with located(self.model):
            used = {k: v for k, v in self._arguments.items() if not self._idle_check(k, [kind])}
            own = {k: v for k, v in used.items() if self._field(k, [kind])}
            if spread := spread_field(kind):
                own[spread] = {k: v for k, v in used.items() if k not in own}
            for each in attrs.fields(kind):
                if each.default is attrs.NOTHING and each.name not in self._arguments:
                    raise ArgumentError(
                        f"the {kind.name!r} engine needs `{each.name}`: give it a value or tune()."
                    )
            return kind(**own)

    @property
    def _named_engines(self) -> list[type[Engine]]:
        return [each for each in self._engines if self.engine in (each.name, *each.aliases)]

    @property
    def _engine_class(self) -> type[Engine]:
        named = self._named_engines
        return next((each for each in named if self.mode in each.modes), named[0])

    def _idle_check(self, name: str, engines: Sequence[type[Engine]]) -> Check | None:
        """Return the check of an argument that is accepted, though none of the engines reads it."""
        if any(_takes(each, name) for each in engines):
            return None
        return idle_check(name, [self.model, *(each.name for each in engines)])

    def _field(self, name: str, engines: Sequence[type[Engine]]) -> attrs.Attribute[Any] | None:
        """Return the field for an argument; None where an engine takes any argument."""
        for engine in engines:
            if name in (fields := attrs.fields_dict(engine)):
                return fields[name]
        if any(_takes(each, name) for each in engines):
            return None
        users = [each.name for each in self._engines if _takes(each, name)]
        known = [*_own(self._engine_class), *(n for each in self._engines for n in _own(each))]
        hint = f"It takes {listed(_own(self._engine_class), 20) or 'no arguments'}."
        if users:
            hint = f"Choose one that does: set_engine({users[0]!r})."
        elif ours := our_spelling(name, known):
            hint = f"Write `{ours}`."
        who = f"the {self.engine!r} engine" if self._chosen or users else "this model"
        raise ArgumentError(f"{who} does not use `{name}`. {hint}")

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in self._arguments.items()]
        given += [f"mode={self.mode!r}"] if self.mode else []
        return f"{self.model}({', '.join([*given, f'engine={self.engine!r}'])})"


def _own(engine: type[Engine]) -> list[str]:
    """Return the names of an engine's arguments, as far as they are known."""
    fields = [name for name in attrs.fields_dict(engine) if name != spread_field(engine)]
    return [*fields, *(engine.further_arguments() or ())]


def _takes(engine: type[Engine], name: str) -> bool:
    return engine.further_arguments() is None or name in _own(engine)


def _check_further(name: str, value: Any, engines: Sequence[type[Engine]]) -> None:
    """Check the type of a library's own argument, or of the values that it is to be tuned over."""
    checks: dict[type | None, Check] = {int: whole(), float: number()}
    kinds = ((each.further_arguments() or {}).get(name) for each in engines)
    if check := checks.get(next(filter(None, kinds), None)):
        for each in value.range or value.values if isinstance(value, Tune) else [value]:
            check(name, each)


def model_spec(
    model: str, engines: tuple[type[Engine], ...], mode: str, engine: str | None, **arguments: Any
) -> ModelSpec:
    """Return the specification that a model's function was asked for. None leaves a default."""
    spec = ModelSpec(model, engines).set_args(**arguments)
    spec = spec if mode == "unknown" else spec.set_mode(mode)
    return spec if engine is None else spec.set_engine(engine)


def engine_of(spec: ModelSpec) -> Engine:
    """Return the engine, holding a specification's arguments."""
    return spec._make_engine()


def resolved_model_of(spec: ModelSpec) -> ResolvedModel:
    """Settle a specification's mode and engine, and refuse if it has no mode."""
    modes = [mode for engine in spec._named_engines for mode in engine.modes]
    if spec.mode is None and len(modes) > 1:
        raise ArgumentError(f"{spec.model} has no mode. Choose {listed(modes)} with set_mode().")
    with located(f"{spec.model}, on the {spec.engine!r} engine"):
        mode = one_of(*modes)("mode", spec.mode or modes[0])
    return ResolvedModel(spec.model, MODES[mode], engine_of(spec), spec=spec)
