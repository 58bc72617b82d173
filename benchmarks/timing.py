"""Timing in turns, so that a busy moment costs every contender alike, and tables of the results."""

import statistics
import time

import numpy as np


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(*works, budget=8.0, least=3, most=101):
    """The median seconds of each piece of work, from as many rounds as fit in the budget."""
    rounds = []
    while len(rounds) < least or (len(rounds) < most and np.sum(rounds) < budget):
        rounds.append([seconds(work) for work in works])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def require_agreement(ours, theirs, what, rtol=1e-8):
    np.testing.assert_allclose(ours, theirs, rtol=rtol, err_msg=f"{what} gives other answers")


def shown(value):
    if not isinstance(value, float):
        return str(value)
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def table(title, header, rows):
    """Print a Markdown table, each row as soon as it is known."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(shown, row))} |", flush=True)
