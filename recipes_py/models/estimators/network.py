"""A neural network with one hidden layer."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import evolve, frozen

from recipes_py.arguments import number, one_of, optional, require_room, whole
from recipes_py.columns.batch import Batch
from recipes_py.columns.weights import IMPORTANCE_WEIGHTS, NO_WEIGHTS, Kind
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.fitting import running
from recipes_py.models.estimators.shared import EstimatorCoding, EstimatorFit, SklearnEngine
from recipes_py.numerics.arrays import Floats
from recipes_py.numerics.regression.network import with_decay
from recipes_py.numerics.units import Units
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
from recipes_py.resampling.estimator_splits import weight_arguments, weight_parameter
from recipes_py.rng import stream_for

ACTIVATIONS = {"sigmoid": "logistic", "relu": "relu", "tanh": "tanh", "linear": "identity"}


def mlp(
    mode: str = "unknown",
    engine: str | None = None,
    hidden_units: int | Tune | None = None,
    penalty: float | Tune | None = None,
    dropout: float | Tune | None = None,
    epochs: int | Tune | None = None,
    activation: str | Tune | None = None,
    learn_rate: float | Tune | None = None,
) -> ModelSpec:
    """A network with one hidden layer, fitted by scikit-learn's L-BFGS.

    Nominal predictors become R's contrasts. Importance weights need scikit-learn 1.7.

    Unlike nnet, it searches in standard units first, so that large values do not leave it stuck at
    a constant. It has no limit on the number of weights, and starts from other random weights,
    so it may find another minimum. Class probabilities are the network's own,
    which parsnip flattens with a second softmax.

    Args:
        mode: "regression" or "classification".
        engine: "sklearn", or "nnet", which as in R penalises the biases too and has only the
            sigmoid activation. `set_engine` takes `seed`.
        hidden_units: The size of the hidden layer (5).
        penalty: This times the sum of the squared weights is added to the sum of squared errors or
            to minus the log-likelihood, as nnet's `decay` is (0). The weights are those of the
            columns as they are, so put `step_normalize()` first to treat them alike.
        dropout: For engines of R's that are not here; as for nnet, a value is an error.
        epochs: The most iterations (100). If you set it, a fit that needs more gives a warning.
        activation: "sigmoid", the default as in nnet, or "relu", "tanh" or "linear".
        learn_rate: A value is an error, as for `dropout`.

    Examples:
        >>> mlp("classification", "nnet", hidden_units=tune(), penalty=0.1)
        mlp(hidden_units=tune(), penalty=0.1, mode='classification', engine='nnet')
    """
    return model_spec(
        "mlp",
        (Network, Nnet),
        mode,
        engine,
        hidden_units=hidden_units,
        penalty=penalty,
        dropout=dropout,
        epochs=epochs,
        activation=activation,
        learn_rate=learn_rate,
    )


@frozen(kw_only=True)
class Network(SklearnEngine):
    hidden_units: int = arg(whole(1), 5, tunable=catalog.hidden_units())
    penalty: float = arg(number(0), 0.0, tunable=catalog.penalty())
    epochs: int | None = arg(optional(whole(1)), None, tunable=catalog.epochs())
    activation: str = arg(one_of(*ACTIVATIONS), "sigmoid", tunable=catalog.activation())
    seed: int | None = seed_arg()

    @property
    def takes_weights(self) -> frozenset[Kind]:
        from sklearn.neural_network import MLPRegressor

        return IMPORTANCE_WEIGHTS if weight_parameter(MLPRegressor()) else NO_WEIGHTS

    takes_several_outcomes = True
    nominal_coding = "contrasts"

    def fit_one(self, batch: Batch) -> EstimatorFit:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        size, epochs = max(batch.x.shape), self.epochs or 100
        require_room(size, self.hidden_units, "the hidden layer", "Use fewer `hidden_units`.")
        network = (MLPClassifier if batch.classes else MLPRegressor)(
            hidden_layer_sizes=(self.hidden_units,),
            activation=ACTIVATIONS[self.activation],
            solver="lbfgs",
            # scikit-learn halves the penalty and the squared errors, but not the log-likelihood.
            alpha=self.penalty * (2 if batch.classes else 1),
            max_iter=epochs,
            max_fun=50 * epochs,
            tol=1e-6,
            random_state=stream_for(self.seed).new_seed(),
        )
        standard = EstimatorCoding.of(batch, Units.standard, Units.standard)
        # The biases are free, so centring changes no minimum. Without a penalty, nor does scaling.
        last = standard
        if self.penalty:
            last = evolve(last, inputs=_centred(last.inputs), outcome=_centred(last.outcome))
        weights = weight_arguments(network, batch.counts)
        scales = np.append(standard.inputs.scale, standard.outcome.scale)
        if self.penalty and scales.max() > 10:
            with running(None):
                network.fit(*standard.encode(batch), **weights)
            _rescale(network, standard.inputs.scale, standard.outcome.scale)
            network.set_params(warm_start=True)
        hint = "Raise `epochs` or `penalty`, and normalise the predictors."
        with running(hint if self.epochs else None):
            network.fit(*last.encode(batch), **weights)
        _rescale(network, last.inputs.scale, last.outcome.scale)
        network.intercepts_[0] -= last.inputs.center @ network.coefs_[0]
        network.intercepts_[1] += last.outcome.center
        return EstimatorFit(network.set_params(warm_start=False), EstimatorCoding.of(batch))


@frozen(kw_only=True)
class Nnet(Network):
    """It goes on from the network with free biases, to the minimum of nnet's own objective."""

    name = "nnet"

    activation: str = arg(one_of("sigmoid"), "sigmoid")

    def fit_one(self, batch: Batch) -> EstimatorFit:
        fit = Network.fit_one(self, batch)
        if self.penalty:
            network, (x, y) = fit.estimator, fit.coding.encode(batch)
            count = len(fit.coding.present)
            targets = np.eye(count)[y][:, count == 2 :] if count else y.reshape(len(y), -1)
            pairs = zip(network.intercepts_, network.coefs_, strict=True)
            start = [np.vstack(pair) for pair in pairs]
            with running():
                layers = with_decay(
                    start,
                    x,
                    targets,
                    batch.counts,
                    self.penalty,
                    self.epochs or 100,
                    classes=count > 0,
                )
            network.intercepts_ = [layer[0] for layer in layers]
            network.coefs_ = [layer[1:] for layer in layers]
        return fit


def _centred(units: Units) -> Units:
    return evolve(units, scale=np.ones_like(units.scale))


def _rescale(network: Any, inputs: Floats, outcome: Floats) -> None:
    """Change the weights of a network that was fitted to columns divided by these scales."""
    network.coefs_ = [network.coefs_[0] / inputs[:, None], network.coefs_[1] * outcome]
    network.intercepts_ = [network.intercepts_[0].copy(), network.intercepts_[1] * outcome]
