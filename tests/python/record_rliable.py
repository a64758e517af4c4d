"""Writes tests/fixtures/rliable.json: what rliable makes of some scores.

pip install rliable "arch<8" "pandas<3"
"""

import json
from pathlib import Path

import numpy as np
from rliable import library, metrics

rng = np.random.default_rng(0)
# Runs by tasks. Rounding makes ties.
first = rng.normal([0.5, 1.0, 2.0], [0.2, 0.5, 1.0], (7, 3)).round(1)
second = rng.normal([0.4, 1.1, 1.2], 0.4, (5, 3)).round(1)


def interval(scores, statistic, repetitions):
    points, bounds = library.get_interval_estimates({"x": scores}, statistic, reps=repetitions)
    return [float(np.squeeze(points["x"])), *np.ravel(bounds["x"]).tolist()]


fixture = {
    "first": first.T.tolist(),
    "second": second.T.tolist(),
    "iqm": interval(first, lambda x: np.array([metrics.aggregate_iqm(x)]), 50_000),
    "improvement": interval((first, second), metrics.probability_of_improvement, 10_000),
}
(Path(__file__).parents[1] / "fixtures/rliable.json").write_text(json.dumps(fixture) + "\n")
