"""Time shale beside ONNX Runtime and OpenVINO on the CPU, in float32."""

import argparse
import functools
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import chart
import harness
import layout
import timing
from export import Export, export_missing
from peer import PEERS
from zoo import HEADLINE

CALLERS = 16
ALLOWANCE = 30e6
"""Bytes that the process may take beside the weights and the planned activations."""


@dataclass
class Result:
    """The median of each figure over the turns, for one model and number of threads."""

    model: Export
    threads: int
    figures: dict[str, float]
    error: float

    def speed(self) -> float:
        """shale's over that of the faster peer, among those whose answers were right."""
        right = [peer for peer in PEERS if self.figures[f"{peer} error"] <= harness.TOLERANCE]
        return min(self.figures[f"{peer} median_ms"] for peer in right) / self.figures["median_ms"]

    def start_ms(self, side: str = "") -> float:
        return self.figures[f"{side}load_ms"] - self.figures[f"{side}median_ms"]

    def memory(self) -> float:
        weights = sum(path.stat().st_size for path in self.model.folder.glob(f"{layout.MODEL}*"))
        return self.figures["peak_bytes"] / (weights + self.figures["arena_bytes"] + ALLOWANCE)

    def throughput(self) -> float:
        return self.figures["runs_per_s"] / self.figures["single_runs_per_s"]


def measure(model: Export, threads: int, args: argparse.Namespace) -> Result:
    data_set = layout.data_set(model.folder, 0)
    shale = harness.Shale(args.shale, ["--device", "cpu", "--threads", str(threads)])

    def time_shale() -> dict[str, float]:
        report = shale.perf(data_set, args.runs)
        names = "load_ms", "median_ms", "arena_bytes", "peak_bytes"
        return {name: report[name] for name in names}

    def time_callers() -> dict[str, float]:
        single, many = (shale.perf(data_set, CALLERS, "--callers", str(n)) for n in (1, CALLERS))
        return {"single_runs_per_s": single["runs_per_s"], "runs_per_s": many["runs_per_s"]}

    def time_peer(peer: str) -> dict[str, float]:
        script = Path(__file__).with_name("peer.py")
        report = harness.report_of([sys.executable, script, peer, data_set, threads, args.runs])
        args.versions[peer] = report["version"]
        return {f"{peer} {name}": report[name] for name in ("load_ms", "median_ms", "error")}

    peers = (functools.partial(time_peer, peer) for peer in PEERS)
    figures = timing.interleave(args.rounds, time_shale, *peers, time_callers)
    return Result(model, threads, figures, shale.error(model.folder))


def print_row(table: harness.Table, result: Result) -> None:
    figures = result.figures
    table.row(
        result.model.folder.name,
        str(result.threads),
        *(f"{figures[side + 'median_ms']:.2f}" for side in ("", *(f"{peer} " for peer in PEERS))),
        f"{result.speed():.2f}x",
        f"{result.start_ms():.0f}",
        f"{result.start_ms('ONNX Runtime ') / result.start_ms():.1f}x",
        f"{result.memory():.2f}x",
        f"{result.throughput():.2f}x",
        error=result.error,
    )


def summarise(results: list[Result]) -> None:
    mean = statistics.geometric_mean
    print(
        f"{results[0].threads} threads, geometric means:"
        f" speed {mean(map(Result.speed, results)):.2f}x,"
        f" start {mean(r.start_ms('ONNX Runtime ') / r.start_ms() for r in results):.1f}x,"
        f" memory {mean(map(Result.memory, results)):.2f}x,"
        f" {CALLERS} callers {mean(map(Result.throughput, results)):.2f}x"
    )


def main() -> None:
    parser = harness.new_parser(__doc__, runs=10)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="(default: 1 2)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speeds")
    args = parser.parse_args()
    args.names, args.versions = args.names or HEADLINE, {}
    models = export_missing(args)
    subprocess.run([args.shale.absolute(), "devices"], check=True)
    sides = (f"{side} ms" for side in ("shale", *PEERS))
    extras = "speed", "start ms", "start", "memory", f"{CALLERS} callers"
    table = harness.Table("model", "threads", *sides, *extras)
    processors = sorted(os.sched_getaffinity(0))
    results: dict[int, list[Result]] = {}
    for threads in args.threads:
        # Every side then has as many processors as threads, for loading too.
        os.sched_setaffinity(0, processors[:threads])
        for model in models:
            results.setdefault(threads, []).append(measure(model, threads, args))
            print_row(table, results[threads][-1])
    print("\n" + ", ".join(f"{peer} {version}" for peer, version in args.versions.items()))
    for each in results.values():
        summarise(each)
    if args.chart:
        title = "Speed over the faster of " + " and ".join(PEERS)
        series = {f"threads: {n}": [r.speed() for r in each] for n, each in results.items()}
        chart.draw(args.chart, title, [model.name for model in models], series)
    table.finish()


if __name__ == "__main__":
    main()
