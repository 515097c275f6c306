"""Time shale beside eager PyTorch on a GPU, in float32. It needs shale's binary, but not Go."""

import argparse
import sys
from dataclasses import dataclass
from typing import Any

import torch

import harness
import layout
import timing
from export import Export, export_missing
from zoo import MODELS, Exported


@dataclass
class Eager:
    """A network in PyTorch, with its inputs on the host."""

    module: torch.nn.Module
    inputs: list[torch.Tensor]

    def host_to_host(self) -> Any:
        return self.module(*(tensor.cuda() for tensor in self.inputs)).cpu()

    def measure(self, name: str, tf32: bool, runs: int) -> dict[str, float]:
        resident = [tensor.cuda() for tensor in self.inputs]

        def on_device() -> None:
            self.module(*resident)
            torch.cuda.synchronize()

        # By default PyTorch rounds to TF32 in convolutions, but not in matrix products.
        torch.backends.cudnn.allow_tf32 = tf32
        return {
            f"{name} host": timing.median_ms(self.host_to_host, runs),
            f"{name} device": timing.median_ms(on_device, runs),
        }

    def error(self, want: layout.Arrays) -> float:
        torch.backends.cudnn.allow_tf32 = False
        return layout.relative_error({"output": self.host_to_host().numpy()}, want)


def compare(table: harness.Table, model: Export, args: argparse.Namespace) -> None:
    data_set = layout.data_set(model.folder, 0)
    inputs = layout.read(data_set, "input")
    shale = harness.Shale(args.shale, ["--device", "gpu"])
    source = MODELS[model.name]
    if not isinstance(source, Exported):
        sys.exit(f"{model.name} is a published file, which PyTorch cannot run")
    module = source.network.module(model.seeded).cuda()
    eager = Eager(module, [torch.tensor(array) for array in inputs.values()])

    def time_shale() -> dict[str, float]:
        report = shale.perf(data_set, args.runs)
        return {"shale host": report["median_ms"], "shale device": report["device_ms"]}

    with torch.inference_mode():
        if (error := eager.error(layout.read(data_set, "output"))) > harness.TOLERANCE:
            sys.exit(f"PyTorch differs from {data_set} by {error:.1e}: remove the folder")
        ms = timing.interleave(
            args.rounds,
            time_shale,
            lambda: eager.measure("float32", tf32=False, runs=args.runs),
            lambda: eager.measure("default", tf32=True, runs=args.runs),
        )
    error = shale.error(model.folder)
    for where in ("host", "device"):
        ours = ms[f"shale {where}"]
        cells = [model.folder.name, harness.describe(inputs), where, f"{ours:.3f}"]
        for peer in (ms[f"float32 {where}"], ms[f"default {where}"]):
            cells += [f"{peer:.3f}", f"{peer / ours:.2f}x"]
        table.row(*cells, error=error)


def main() -> None:
    args = harness.new_parser(__doc__, runs=100).parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU; cpu.py compares on the CPU")
    models = export_missing(args)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    peers = ("PyTorch, no TF32 ms", "speed", "PyTorch default ms", "speed")
    table = harness.Table("model", "input", "data on", "shale ms", *peers)
    for model in models:
        compare(table, model, args)
    table.finish()


if __name__ == "__main__":
    main()
