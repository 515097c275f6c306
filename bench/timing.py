"""Taking times on a machine whose speed wanders."""

import statistics
import time
from collections.abc import Callable

WARM_UP = 3


def median_ms(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(WARM_UP + runs):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP:])


def interleave(rounds: int, *sides: Callable[[], dict[str, float]]) -> dict[str, float]:
    """Let the sides take turns, so that all meet the same machine; return each figure's median."""
    turns = [{name: ms for side in sides for name, ms in side().items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in turns) for name in turns[0]}
