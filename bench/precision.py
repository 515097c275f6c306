"""Show speed and accuracy side by side on the CPU, in each type that shale offers."""

import argparse
import pydoc_data.topics
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
import transformers

import accuracy
import harness
import layout
import text
from cpu import latencies
from export import export_missing
from side import Side
from zoo import MINILM

FLAGS = "--fp16", "--bf16", "--int8"
SENTENCES, CALIBRATION_SENTENCES = 200, 64


def write_inputs(path: Path) -> None:
    """Write photographs, and tokenised sentences: text.py's, and some of Python's manual."""
    names = "chelsea", "coffee", "astronaut", "rocket"
    photographs = [getattr(skimage.data, name)() for name in names]
    photographs.append(skimage.data.stereo_motorcycle()[0])
    arrays = {f"photograph {index}": each for index, each in enumerate(photographs)}
    manual = " ".join(" ".join(pydoc_data.topics.topics.values()).split())
    prose = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ,]{30,200}\.", manual)))
    prose = [prose[index] for index in np.random.default_rng(0).permutation(len(prose))]
    judged = (text.SENTENCES + prose[CALIBRATION_SENTENCES:])[:SENTENCES]
    tokenise = transformers.AutoTokenizer.from_pretrained(MINILM.checkpoint.name)
    for prefix, texts in ("", judged), ("calibration ", prose[:CALIBRATION_SENTENCES]):
        batch = tokenise(texts, padding=True, return_tensors="np")
        arrays |= {prefix + name: batch[name].astype(np.int64) for name in accuracy.TOKENS}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def times(program: Path, peer: str, args: argparse.Namespace) -> list[str]:
    """shale's time on a program, ONNX Runtime's on the model called peer, and their ratio."""
    data_set = layout.data_set(args.models / peer, 0)
    with tempfile.TemporaryDirectory() as scratch:
        # The runner takes a saved program, too, from beside the data set.
        shutil.copyfile(program, Path(scratch, layout.MODEL))
        own = shutil.copytree(data_set, layout.data_set(Path(scratch), 0))
        script = Path(__file__).with_name("peer.py")
        with (
            Side([args.runner, own, args.threads]) as shale,
            Side([sys.executable, script, "ONNX Runtime", data_set, args.threads]) as other,
        ):
            ms = latencies({"shale": shale, "peer": other}, args.seconds)
    return [f"{ms['shale']:.2f}", f"{ms['peer']:.2f}", f"{ms['peer'] / ms['shale']:.2f}x"]


def row(*cells: str) -> None:
    widths = 14, 8, 9, 16, 6, 0
    print(f"| {' | '.join(map(str.ljust, cells, widths))} |", flush=True)


def report_task(task: accuracy.Task, args: argparse.Namespace, scratch: Path) -> bool:
    judge, verdicts = accuracy.Judge(task, args, scratch), []
    row(task.model, "", *times(judge.file(task.model), task.model, args), "")
    for flag in *FLAGS, "":
        name = task.model if flag else task.quantized
        program = judge.convert(flag) if flag else judge.file(name)
        verdicts.append(judge.verdict(flag, judge.score(program)))
        # Calibration's peer is ONNX Runtime on the file that its own tools quantised.
        peer = task.quantized if flag == "--int8" else name
        row(name, flag, *times(program, peer, args), f"{task.measure} {verdicts[-1]}")
    return not any(verdict.endswith("LOW") for verdict in verdicts)


def report_decoder(args: argparse.Namespace, scratch: Path) -> None:
    """Judge GPT-2 by the worst logit on its first data set, against ONNX Runtime in float32."""
    shale, data_set = args.shale.absolute(), layout.data_set(args.models / "gpt2", 0)
    want = dict(list(layout.read(data_set, "output").items())[:1])
    for name, flag in ("gpt2", ""), ("gpt2", "--fp16"), ("gpt2", "--bf16"), ("gpt2-4bit", ""):
        program, cpu = args.models / name / layout.MODEL, ("--device", "cpu")
        if flag:
            harness.output_of([shale, "compile", program, *cpu, flag, "-o", scratch / "p.shale"])
            program = scratch / "p.shale"
        folders = "--input-dir", data_set, "--output-dir", scratch
        harness.output_of([shale, "run", program, *cpu, *folders])
        error = layout.relative_error(dict(list(layout.read(scratch, "output").items())[:1]), want)
        row(name, flag, *times(program, name, args), f"worst logit's error {error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = [*(task.model for task in accuracy.TASKS), "gpt2"]
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"of: {', '.join(choices)}")
    parser.add_argument("--models", type=Path, default=Path(__file__).parent / "models")
    parser.add_argument("--threads", type=int, default=2, help="(default: 2)")
    parser.add_argument("--seconds", type=float, default=2, help="of timing a row (default: 2)")
    parser.add_argument("--runner", type=Path, default=Path(__file__).parents[1] / "bin" / "runner")
    harness.add_command_argument(parser)
    args = parser.parse_args()
    if unknown := set(args.names) - set(choices):
        parser.error(f"no model {', '.join(unknown)}")
    chosen, args.device = args.names or choices, "cpu"
    quantized = {task.model: task.quantized for task in accuracy.TASKS} | {"gpt2": "gpt2-4bit"}
    names = [*chosen, *(quantized[name] for name in chosen)]
    export_missing(argparse.Namespace(names=names, models=args.models, seeded=False))
    if not (args.models / accuracy.INPUTS).exists():
        write_inputs(args.models / accuracy.INPUTS)

    row("model", "flag", "shale ms", "ONNX Runtime ms", "speed", "against float32")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as scratch:
        tasks = [task for task in accuracy.TASKS if task.model in chosen]
        passed = [report_task(task, args, Path(scratch)) for task in tasks]
        if "gpt2" in chosen:
            report_decoder(args, Path(scratch))
    if not all(passed):
        sys.exit("some are below their floor")


if __name__ == "__main__":
    main()
