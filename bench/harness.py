"""What every comparison shares: driving the shale command, checking and printing."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import layout

TOLERANCE = 1e-4
"""How far an output may be from ONNX Runtime's, as a share of its largest value."""


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shale",
        type=Path,
        default=Path(__file__).parent.parent / "bin" / "shale",
        metavar="FILE",
        help="the shale command (default: bin/shale)",
    )


def add_timing_arguments(parser: argparse.ArgumentParser, runs: int) -> None:
    add_command_argument(parser)
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side (default: 3)")
    parser.add_argument(
        "--runs", type=int, default=runs, help=f"timed runs in a turn (default: {runs})"
    )


def output_of(words: Sequence[object]) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return done.stdout


def report_of(words: Sequence[object]) -> Any:
    return json.loads(output_of(words))


@dataclass(frozen=True)
class Shale:
    """The shale command, with the flags that choose its device."""

    binary: Path
    flags: Sequence[str]

    def call(self, verb: str, data_set: Path, *flags: str) -> str:
        model = data_set.parent / layout.MODEL
        command = [self.binary.absolute(), verb, model, "--input-dir", data_set]
        return output_of([*command, *self.flags, *flags])

    def error(self, folder: Path) -> float:
        """The worst relative error over all of a model's data sets."""
        errors = []
        for data_set in folder.glob("test_data_set_*"):
            with tempfile.TemporaryDirectory() as outputs:
                self.call("run", data_set, "--output-dir", outputs)
                got = layout.read(Path(outputs), "output")
            errors.append(layout.relative_error(got, layout.read(data_set, "output")))
        return max(errors)

    def perf(self, data_set: Path, runs: int, *flags: str) -> Any:
        return json.loads(self.call("perf", data_set, "--json", "-n", str(runs), *flags))


class Table:
    """A Markdown table, printed a row at a time. Its last column is shale's error."""

    def __init__(self, *headings: str) -> None:
        headings = (headings[0].ljust(22), *(each.ljust(11) for each in headings[1:]), "error  ")
        self.widths = [len(heading) for heading in headings]
        self.wrong = 0
        self.line(*headings)
        self.line(*("-" * width for width in self.widths))

    def line(self, *cells: str) -> None:
        padded = (cell.ljust(width) for cell, width in zip(cells, self.widths, strict=True))
        print(f"| {' | '.join(padded)} |", flush=True)

    def row(self, *cells: str, error: float) -> None:
        self.wrong += error > TOLERANCE
        self.line(*cells, f"{error:.1e}" + (" WRONG" if error > TOLERANCE else ""))

    def finish(self, reference: str = "ONNX Runtime") -> None:
        print("\nSpeed is the peer's time over shale's: above 1, shale is faster.")
        print(f"Error is shale's worst difference from {reference}, over the largest output.")
        if self.wrong:
            sys.exit(f"{self.wrong} rows have an error above {TOLERANCE:.0e}")
