"""A network with one sigmoid hidden layer, under a penalty on all its weights and biases."""

from __future__ import annotations

import numpy as np

from recipes_py.numerics.arrays import Floats


def with_decay(
    layers: list[Floats],
    x: Floats,
    targets: Floats,
    weights: Floats | None,
    decay: float,
    iterations: int,
    *,
    classes: bool,
) -> list[Floats]:
    """Minimise the loss plus `decay` times the sum of squares of two layers, starting from those.

    A layer's first row is its biases. The loss is the sum of squared errors, or for `classes` minus
    the log-likelihood. Two classes have one column of `targets`.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_softmax

    w = np.ones((len(x), 1)) if weights is None else weights[:, None]
    x = np.column_stack([np.ones(len(x)), x])
    # The search is in units that make the columns alike, or it would crawl.
    units = [1 / np.sqrt((x**2).mean(axis=0) + decay / len(x))[:, None], np.ones((1, 1))]
    units[1] *= 1 if classes else np.sqrt((targets**2).mean()) or 1

    def unpacked(flat: Floats) -> list[Floats]:
        parts = zip(np.split(flat, [layers[0].size]), layers, units, strict=True)
        return [part.reshape(layer.shape) * unit for part, layer, unit in parts]

    def objective(flat: Floats) -> tuple[float, Floats]:
        first, second = own = unpacked(flat)
        hidden = np.column_stack([np.ones(len(x)), expit(x @ first)])
        scores = hidden @ second
        if not classes:
            losses, slopes = (scores - targets) ** 2, 2 * (scores - targets)
        elif scores.shape[1] == 1:
            losses, slopes = np.logaddexp(0, scores) - targets * scores, expit(scores) - targets
        else:
            logs = log_softmax(scores, axis=1)
            losses, slopes = -targets * logs, np.exp(logs) - targets
        inner = (w * slopes) @ second[1:].T * hidden[:, 1:] * (1 - hidden[:, 1:])
        parts = zip([x.T @ inner, hidden.T @ (w * slopes)], own, units, strict=True)
        gradient = [((each + 2 * decay * layer) * unit).ravel() for each, layer, unit in parts]
        total = (w * losses).sum() + decay * sum((layer**2).sum() for layer in own)
        return float(total), np.concatenate(gradient)

    start = np.concatenate([(a / unit).ravel() for a, unit in zip(layers, units, strict=True)])
    options = {"maxiter": iterations, "maxfun": 50 * iterations, "ftol": 1e-12}
    return unpacked(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
