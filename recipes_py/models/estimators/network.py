"""A neural network with one hidden layer."""

from __future__ import annotations

from attrs import frozen

from recipes_py.arguments import number, one_of, require_room, whole
from recipes_py.columns.batch import Batch
from recipes_py.models.core.spec import ModelSpec, model_spec
from recipes_py.models.estimators.shared import Coding, EstimatorFit, SklearnEngine, iterating
from recipes_py.params import catalog
from recipes_py.params.tunable import Tune, arg, seed_arg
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
    """A network with one hidden layer. The engine, "sklearn" or "nnet", is scikit-learn's L-BFGS.

    - `hidden_units` (5).
    - `penalty` (0): this times the sum of the squared weights is added to the sum of squared errors
      or to minus the log-likelihood, as nnet's `decay` is.
    - `epochs` (100): the most iterations. A fit that has not converged by then gives a warning.
    - `activation` ("sigmoid", as in nnet): or "relu", "tanh" or "linear".

    Like nnet it has no `dropout` or `learn_rate`, and scales nothing: use `step_normalize()`.
    `set_engine` also takes `seed`. Unlike nnet, it does not penalise the biases, has no limit on
    the number of weights, and starts from other random weights, so it may find another minimum.
    Class probabilities are the network's own, which parsnip flattens with a second softmax.

    >>> mlp("classification", "nnet", hidden_units=tune(), penalty=0.1)
    mlp(hidden_units=tune(), penalty=0.1, mode='classification', engine='nnet')
    """
    return model_spec(
        "mlp",
        (Network,),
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
    aliases = ("nnet",)

    hidden_units: int = arg(whole(1), 5, tunable=catalog.hidden_units())
    penalty: float = arg(number(0), 0.0, tunable=catalog.penalty())
    epochs: int = arg(whole(1), 100, tunable=catalog.epochs())
    activation: str = arg(one_of(*ACTIVATIONS), "sigmoid", tunable=catalog.activation())
    seed: int | None = seed_arg()

    def fit_one(self, batch: Batch) -> EstimatorFit:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        size = max(batch.x.shape)
        require_room(size, self.hidden_units, "the hidden layer", "Use fewer `hidden_units`.")
        network = (MLPClassifier if batch.classes else MLPRegressor)(
            hidden_layer_sizes=(self.hidden_units,),
            activation=ACTIVATIONS[self.activation],
            solver="lbfgs",
            # scikit-learn halves the penalty and the squared errors, but not the log-likelihood.
            alpha=self.penalty * (2 if batch.classes else 1),
            max_iter=self.epochs,
            max_fun=50 * self.epochs,
            tol=1e-6,
            random_state=stream_for(self.seed).new_seed(),
        )
        coding = Coding.of(batch)
        x, y = coding.encode(batch)
        # The output's bias is free, so starting it at the mean changes no minimum.
        level = 0 if batch.classes else y.mean()
        with iterating("Raise `epochs` or `penalty`, and normalise the predictors."):
            network.fit(x, y - level)
        network.intercepts_[-1] += level
        return EstimatorFit(network, coding)
