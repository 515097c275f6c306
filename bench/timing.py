"""Taking times on a machine whose speed wanders."""

import statistics
import time
from collections.abc import Callable

WARM_UP = 3


def median_ms(run: Callable[[], object], runs: int, warm_up: int = WARM_UP) -> float:
    times = []
    for _ in range(warm_up + runs):
        start = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[warm_up:])


def take_turns(rounds: int, *sides: Callable[[], dict[str, float]]) -> dict[str, list[float]]:
    """Let the sides take turns, so that all meet the same machine; list each figure's values."""
    turns = [{name: ms for side in sides for name, ms in side().items()} for _ in range(rounds)]
    return {name: [turn[name] for turn in turns] for name in turns[0]}


def interleave(rounds: int, *sides: Callable[[], dict[str, float]]) -> dict[str, float]:
    """Return each figure's median over the turns."""
    return {name: statistics.median(each) for name, each in take_turns(rounds, *sides).items()}
