"""Time shale beside ONNX Runtime and OpenVINO on the CPU, in float32."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import chart
import export
import harness
import layout
from export import Export
from peer import PEERS
from side import Side
from zoo import HEADLINE

SHALE, REFERENCE = "shale", "ONNX Runtime"
CALLERS = 16
ALLOWANCE = 30e6
"""Bytes that the process may take beside the weights and the planned activations."""
LEAST_TURNS = 5


@dataclass
class Result:
    """The figures for one model and number of threads."""

    model: Export
    threads: int
    ms: dict[str, float]
    """The latency of shale, and of each peer whose answers were right."""
    start_ms: dict[str, float]
    memory: float
    throughput: float
    error: float

    def ratios(self) -> dict[str, float]:
        return {
            "speed": min(self.ms[peer] for peer in PEERS if peer in self.ms) / self.ms[SHALE],
            "start": self.start_ms[REFERENCE] / self.start_ms[SHALE],
            "memory": self.memory,
            f"{CALLERS} callers": self.throughput,
        }


def open_side(name: str, model: Export, threads: int, args: argparse.Namespace) -> Side:
    peer = [sys.executable, Path(__file__).with_name("peer.py"), name]
    command = [args.runner] if name == SHALE else peer
    return Side([*command, layout.data_set(model.folder, 0), threads])


def latencies(sides: dict[str, Side], seconds: float) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in sides}
    turns, end = 0, time.monotonic() + seconds
    while turns < LEAST_TURNS or time.monotonic() < end:
        turns += 1
        for name, side in sides.items():
            times[name] += side.turn()
    return {name: statistics.median(each) for name, each in times.items()}


def crowd_gain(shale: Side, seconds: float) -> float:
    """Return the throughput of many callers over that of one, which makes as many runs."""

    def alone() -> float:
        return sum(shale.run() for _ in range(CALLERS // 2))

    gains: list[float] = []
    end = time.monotonic() + seconds
    with shale.awake():
        while not gains or time.monotonic() < end:
            before, crowd, after = alone(), shale.run(CALLERS), alone()
            gains.append((before + after) / crowd)
    return statistics.median(gains)


def measure(model: Export, threads: int, args: argparse.Namespace, error: float) -> Result:
    weights = sum(path.stat().st_size for path in model.folder.glob(f"{layout.MODEL}*"))
    with ExitStack() as stack:
        sides = {
            name: stack.enter_context(open_side(name, model, threads, args))
            for name in (SHALE, *PEERS)
        }
        right = {n: s for n, s in sides.items() if s.report.get("error", 0) <= harness.TOLERANCE}
        ms, shale = latencies(right, args.seconds), sides[SHALE]
        memory = shale.peak_bytes() / (weights + shale.report["arena_bytes"] + ALLOWANCE)
        throughput = crowd_gain(shale, args.seconds / 3)

    def start_ms(name: str) -> float:
        with open_side(name, model, threads, args) as side:
            # A first run that happens to be faster than a steady one does not shorten the start.
            return max(side.report["load_ms"] - ms[name], side.report["compile_ms"])

    starts = {name: min(start_ms(name) for _ in range(args.loads)) for name in (SHALE, REFERENCE)}
    return Result(model, threads, ms, starts, memory, throughput, error)


def new_table() -> harness.Table:
    sides = (f"{side} ms" for side in (SHALE, *PEERS))
    ratios = "speed", "start", "memory", f"{CALLERS} callers"
    return harness.Table("model", "threads", *sides, "start ms", *ratios)


def print_row(table: harness.Table, result: Result) -> None:
    table.row(
        result.model.folder.name,
        str(result.threads),
        *(f"{result.ms[side]:.2f}" if side in result.ms else "wrong" for side in (SHALE, *PEERS)),
        f"{result.start_ms[SHALE]:.0f}",
        *(f"{ratio:.2f}x" for ratio in result.ratios().values()),
        error=result.error,
    )


def summarise(results: dict[int, list[Result]], chart_file: Path | None) -> None:
    print()
    for threads, each in results.items():
        means = (
            f"{name} {statistics.geometric_mean(r.ratios()[name] for r in each):.2f}x"
            for name in each[0].ratios()
        )
        print(f"Geometric means with threads={threads}: {', '.join(means)}")
    if chart_file:
        names = [result.model.name for result in next(iter(results.values()))]
        series = {
            f"{n} thread{'s' * (n > 1)}": [r.ratios()["speed"] for r in each]
            for n, each in results.items()
        }
        chart.draw(chart_file, "Speed over the faster of " + " and ".join(PEERS), names, series)


def parse_arguments(processors: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    export.add_arguments(parser)
    harness.add_command_argument(parser)
    parser.set_defaults(runner=Path(__file__).parent.parent / "bin" / "runner")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="(default: 1 2)")
    parser.add_argument("--seconds", type=float, default=10, help="to time a row (default: 10)")
    parser.add_argument("--loads", type=int, default=3, help="to time a start (default: 3)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speeds")
    args = parser.parse_args()
    if not all(1 <= threads <= processors for threads in args.threads):
        parser.error(f"--threads: want 1 to {processors}, the processors here")
    if args.loads < 1:
        parser.error("--loads: want 1 or more")
    if not args.runner.exists():
        parser.error(f"{args.runner} is missing: run make bench-models")
    args.names = args.names or HEADLINE
    return args


def main() -> None:
    processors = sorted(os.sched_getaffinity(0))
    args = parse_arguments(len(processors))
    models = export.export_missing(args)
    subprocess.run([args.shale.absolute(), "devices"], check=True)
    print(", ".join(f"{peer} {open_peer()[0]}" for peer, open_peer in PEERS.items()), end="\n\n")
    table = new_table()
    results: dict[int, list[Result]] = {}
    for threads in args.threads:
        # Every side then has as many processors as threads, for loading too.
        os.sched_setaffinity(0, processors[:threads])
        shale = harness.Shale(args.shale, ["--device", "cpu", "--threads", str(threads)])
        for model in models:
            error = shale.error(model.folder)  # which also brings its files into the cache
            results.setdefault(threads, []).append(measure(model, threads, args, error))
            print_row(table, results[threads][-1])
    summarise(results, args.chart)
    table.finish()


if __name__ == "__main__":
    main()
