"""`evaluate`'s estimate of each layer's damage against trying each layer: how near, how fast.

python -m benchmarks.ranking MODEL ... [--format INT4] [--tokens 1024] [--skip 10000]
"""

import argparse
import time
from collections import deque
from statistics import correlation

import numpy as np

from numerics.core.measures import signal_to_noise
from numerics.live.device import find_device
from numerics.live.layer_damage import damage_by_layer, layers_to_try
from numerics.live.model_files import load_language_model
from numerics.live.scoring import WINDOW, Scorer, windows_of
from numerics.measurements.evaluation_request import DEFAULT_TEXT
from numerics.scaling.schemes import Scheme, get_scheme


def rank_correlation(a: list[float], b: list[float]) -> float:
    return correlation(*(np.argsort(np.argsort(values)).tolist() for values in (a, b)))


def show(name: str, scheme: Scheme, skip: int, count: int) -> None:
    model = load_language_model(name, find_device(), WINDOW)
    tokens = model.encode(DEFAULT_TEXT.read_text("utf-8"))[skip : skip + count]
    scorer, found, seconds = Scorer(model, windows_of(model, tokens)), [], []
    deque(scorer.read_original())
    count = len(model.layers)
    # `evaluate` tries every layer of a small model. Here that too gets the estimate.
    for tried in layers_to_try(max(count, 25)), count:
        start, steps = time.process_time(), damage_by_layer(scorer, scheme, tried)
        try:
            while True:
                next(steps)
        except StopIteration as end:
            found.append(list(end.value[0].values()))
        seconds.append(time.process_time() - start)
    (estimate, truth), speedup = found, seconds[1] / seconds[0]
    layers = model.layers.values()
    noise = [-signal_to_noise(x.original.numpy(), x.rounded(scheme).numpy()) for x in layers]
    scores = (f"{rank_correlation(x, truth):.2f}" for x in (estimate, noise))
    print(f"| {name} | {len(truth)} | {' | '.join(scores)} | {speedup:.1f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--format", type=get_scheme, default="INT4")
    parser.add_argument("--tokens", type=int, default=1024)
    parser.add_argument("--skip", type=int, default=10_000, help="tokens at the text's start")
    options = parser.parse_args()
    print("| Model | Layers | Estimate | Decibels | Faster |\n|---|---|---|---|---|")
    for name in options.models:
        show(name, options.format, options.skip, options.tokens)


if __name__ == "__main__":
    main()
