"""Time shale beside ONNX Runtime and OpenVINO on the CPU, in float32."""

import argparse
import functools
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chart
import harness
import layout
import timing
from export import Export, export_missing
from peer import PEERS
from zoo import HEADLINE

SHALE = "shale"
CALLERS = 16
ALLOWANCE = 30e6
"""Bytes that the process may take beside the weights and the planned activations."""
TURN_MS = 600
"""How long a turn's timed runs should last."""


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
            "start": self.start_ms["ONNX Runtime"] / self.start_ms[SHALE],
            "memory": self.memory,
            f"{CALLERS} callers": self.throughput,
        }


def figures_of(side: str, report: Any) -> dict[str, float]:
    # A first run that happens to be faster than a steady one does not shorten the start.
    start = max(report["load_ms"] - report["median_ms"], report["compile_ms"])
    return {side: report["median_ms"], f"{side} start": start}


def measure(model: Export, threads: int, args: argparse.Namespace) -> Result:
    data_set = layout.data_set(model.folder, 0)
    shale = harness.Shale(args.shale, ["--device", "cpu", "--threads", str(threads)])
    error = shale.error(model.folder)  # which also brings the files into the system's cache
    runs = args.runs or max(round(TURN_MS / shale.perf(data_set, 1)["median_ms"]), 3)
    weights = sum(path.stat().st_size for path in model.folder.glob(f"{layout.MODEL}*"))

    def time_shale() -> dict[str, float]:
        report = shale.perf(data_set, runs)
        memory = report["peak_bytes"] / (weights + report["arena_bytes"] + ALLOWANCE)
        return figures_of(SHALE, report) | {"memory": memory}

    def time_peer(peer: str) -> dict[str, float]:
        script = Path(__file__).with_name("peer.py")
        report = harness.report_of([sys.executable, script, peer, data_set, threads, runs])
        return figures_of(peer, report) | {f"{peer} error": report["error"]}

    peers = (functools.partial(time_peer, peer) for peer in PEERS)
    turns = timing.take_turns(args.rounds, time_shale, *peers)
    right = [SHALE, *(peer for peer in PEERS if max(turns[f"{peer} error"]) <= harness.TOLERANCE)]
    crowd = shale.perf(data_set, runs, "--callers", str(CALLERS))
    return Result(
        model,
        threads,
        ms={side: statistics.median(turns[side]) for side in right},
        start_ms={side: min(turns[f"{side} start"]) for side in (SHALE, *PEERS)},
        memory=max(turns["memory"]),
        throughput=crowd["runs_per_s"] * crowd["median_ms"] / 1e3,
        error=error,
    )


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


def main() -> None:
    parser = harness.new_parser(__doc__, runs=0)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="(default: 1 2)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speeds")
    args = parser.parse_args()
    processors = sorted(os.sched_getaffinity(0))
    if not all(1 <= threads <= len(processors) for threads in args.threads):
        parser.error(f"--threads: want 1 to {len(processors)}, the processors here")
    args.names = args.names or HEADLINE
    models = export_missing(args)
    subprocess.run([args.shale.absolute(), "devices"], check=True)
    print(", ".join(f"{peer} {open_peer()[0]}" for peer, open_peer in PEERS.items()), end="\n\n")
    table = new_table()
    results: dict[int, list[Result]] = {}
    for threads in args.threads:
        # Every side then has as many processors as threads, for loading too.
        os.sched_setaffinity(0, processors[:threads])
        for model in models:
            results.setdefault(threads, []).append(measure(model, threads, args))
            print_row(table, results[threads][-1])
    summarise(results, args.chart)
    table.finish()


if __name__ == "__main__":
    main()
