"""Compare shale's answers in smaller types with its own in float32, on real inputs.

It needs only NumPy, a built shale, and the models' folder with the inputs that precision.py writes.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

INPUTS = "accuracy.npz"
TOKENS = ("input_ids", "attention_mask", "token_type_ids")
CROPS, CALIBRATION_CROPS, BATCH = 300, 32, 25


def crop(pixels: Array, random: np.random.Generator) -> Array:
    """A random square of at least half the photograph's shorter side, as an ImageNet input."""
    side = random.integers(min(pixels.shape[:2]) // 2, min(pixels.shape[:2]) + 1)
    top, left = (random.integers(0, length - side + 1) for length in pixels.shape[:2])
    # A triangular filter, widened when it shrinks.
    centres = (np.arange(224) + 0.5) * side / 224 - 0.5
    taps = np.maximum(1 - np.abs(np.arange(side) - centres[:, None]) / max(side / 224, 1), 0)
    taps /= taps.sum(axis=1, keepdims=True)
    square = pixels[top : top + side, left : left + side].transpose(2, 0, 1) / 255
    mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    image: Array = (taps @ square @ taps.T - mean) / deviation
    return image.astype(np.float32)


def crops(inputs: Arrays, calibrating: bool) -> Arrays:
    photographs = [inputs[name] for name in sorted(inputs) if name.startswith("photograph")]
    random = np.random.default_rng(int(calibrating))
    chosen = np.arange(CALIBRATION_CROPS if calibrating else CROPS) % len(photographs)
    return {"image": np.stack([crop(photographs[index], random) for index in chosen])}


def sentences(inputs: Arrays, calibrating: bool) -> Arrays:
    return {name: inputs[("calibration " if calibrating else "") + name] for name in TOKENS}


def top_classes(got: Array, want: Array, _: Arrays) -> float:
    return float((got.argmax(axis=1) == want.argmax(axis=1)).mean())


def least_cosine(got: Array, want: Array, inputs: Arrays) -> float:
    mask = inputs["attention_mask"][..., None]
    x, y = ((states.astype(np.float64) * mask).sum(axis=1) for states in (got, want))
    return float(((x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))).min())


@dataclass(frozen=True)
class Task:
    """A float32 model, how it is judged, and the least that each flag must reach."""

    model: str
    quantized: str
    measure: str
    inputs: Callable[[Arrays, bool], Arrays]
    score: Callable[[Array, Array, Arrays], float]
    floors: dict[str, float]


TASKS = [
    Task(
        "resnet50",
        "resnet50-qdq",
        "top class kept",
        crops,
        top_classes,
        {"--fp16": 0.99, "--int8": 0.95},
    ),
    Task(
        "minilm-xenova",
        "minilm-int8",
        "least cosine",
        sentences,
        least_cosine,
        {"--fp16": 0.9999, "--int8": 0.99},
    ),
]


def read_floats(path: Path) -> Array:
    """The elements of a float32 TensorProto, which shale writes as its field raw_data."""
    data, at = path.read_bytes(), 0

    def number() -> int:
        nonlocal at
        start = at
        while data[at] & 0x80:
            at += 1
        at += 1
        return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[start:at]))

    while True:
        key, value = number(), number()
        if key >> 3 == 9:
            return np.frombuffer(data, np.float32, value // 4, at)
        at += value if key & 7 == 2 else 0


class Judge:
    """Runs the variants of one task's model, with its files in a scratch folder."""

    def __init__(self, task: Task, args: argparse.Namespace, scratch: Path) -> None:
        self.task, self.args, self.scratch = task, args, scratch
        stored = dict(np.load(args.models / INPUTS))
        self.inputs, self.calibration = task.inputs(stored, False), task.inputs(stored, True)
        self.exact = self.run(self.file(task.model))

    def file(self, name: str) -> Path:
        return Path(self.args.models, name, "model.onnx")

    def shale(self, verb: str, model: Path, inputs: Arrays, *flags: str | Path) -> str:
        command = [self.args.shale.absolute(), verb, model, *flags]
        for name, array in inputs.items():
            np.save(self.scratch / f"{name}.npy", array)
            command += ["--input", f"{name}={self.scratch / name}.npy"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def convert(self, flag: str) -> Path:
        """Save the model as a flag converts it. The CPU's saved program serves any device."""
        path, samples = self.scratch / "program.shale", self.calibration if flag == "--int8" else {}
        flags = "--device", "cpu", flag, "-o", path
        report = self.shale("compile", self.file(self.task.model), samples, *flags)
        for line in report.splitlines():
            if line.startswith("int8"):
                print(f"{self.task.model}: {' '.join(line.split())}", file=sys.stderr)
        return path

    def run(self, model: Path) -> Array:
        outputs = []
        first = next(iter(self.inputs.values()))
        for start in range(0, len(first), BATCH):
            batch = {name: array[start : start + BATCH] for name, array in self.inputs.items()}
            flags = "--device", self.args.device, "--output-dir", self.scratch
            self.shale("run", model, batch, *flags)
            outputs.append(read_floats(self.scratch / "output_0.pb"))
        return np.concatenate(outputs).reshape(*first.shape[: 2 if first.ndim == 2 else 1], -1)

    def score(self, model: Path) -> float:
        return self.task.score(self.run(model), self.exact, self.inputs)

    def verdict(self, flag: str, score: float) -> str:
        return f"{score:.6f}" + ("" if score >= self.task.floors.get(flag, 0) else " LOW")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    here = Path(__file__).parent
    parser.add_argument("names", nargs="*", metavar="MODEL", help="resnet50, minilm-xenova or both")
    parser.add_argument("--models", type=Path, default=here / "models", metavar="DIR")
    parser.add_argument("--shale", type=Path, default=here.parent / "bin" / "shale", metavar="FILE")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--types", nargs="+", default=["fp16", "bf16", "tf32", "int8"])
    args = parser.parse_args()
    if unknown := set(args.names) - {task.model for task in TASKS}:
        parser.error(f"no model {', '.join(unknown)}")
    verdicts = []
    for task in TASKS:
        if args.names and task.model not in args.names:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            judge = Judge(task, args, Path(scratch))
            for flag in (f"--{name}" for name in args.types):
                verdicts.append(judge.verdict(flag, judge.score(judge.convert(flag))))
                print(f"{task.model} {flag}: {task.measure} {verdicts[-1]}", flush=True)
    if any(verdict.endswith("LOW") for verdict in verdicts):
        sys.exit("some are below their floor")


if __name__ == "__main__":
    main()
