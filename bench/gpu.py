"""Time shale on an NVIDIA GPU beside cuBLAS, cuDNN and PyTorch. It needs binaries, but not Go."""

import argparse
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import torch

import gpu_libraries
import gpu_models
from export import Export
from gpu_calls import CALLS

HERE = Path(__file__).parent
ENCODERS, DECODER = ("resnet50", "bert-base", "vit-b16"), "gpt2"


class Results:
    """Prints rows as they come, and each group's mean at the end."""

    def __init__(self) -> None:
        self.speeds: dict[str, list[float]] = defaultdict(list)
        self.wrong = 0
        print(f"{'':46}{'shale µs':>10}{'peer µs':>10}{'speed':>8}  error")

    def add(
        self, group: str, name: str, ours: float, peer: float, error: float, most: float
    ) -> None:
        self.speeds[group].append(peer / ours)
        self.wrong += error > most
        verdict = f"{error:.0e}" + (" WRONG" if error > most else "")
        print(f"{name:46}{ours:10.1f}{peer:10.1f}{peer / ours:7.2f}x  {verdict}", flush=True)

    def finish(self) -> None:
        print("\nThe peer's time over shale's: geometric mean (worst to best)")
        for group, speeds in self.speeds.items():
            mean = statistics.geometric_mean(speeds)
            print(f"{group:24}{mean:.2f}x ({min(speeds):.2f} to {max(speeds):.2f})")
        if self.wrong:
            sys.exit(f"{self.wrong} rows are WRONG")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=HERE.parent / "bin", help="what `make bench-binaries` wrote")
    add("--models", type=Path, default=HERE / "models", help="where seeded models are kept")
    add("--rounds", type=int, default=3, help="turns for each side (default: 3)")
    add("--only", type=re.compile, default="", metavar="REGEXP", help="picks groups, or calls")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU; cpu.py compares on the CPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, ", end="")
    print(f"CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}\n")
    picked = args.only.search
    names = [*ENCODERS] * bool(picked("models") or picked("start"))
    names += [DECODER] * bool(picked("decoding"))
    models = {name: Export(name, True, args.models / f"{name}-seeded") for name in names}
    # Exporting needs only the CPU, and the calls' times only the GPU.
    export = [sys.executable, str(HERE / "export.py"), "--seeded", "--models", str(args.models)]
    exporting = [subprocess.Popen([*export, name], stdout=sys.stderr) for name in names]

    results, shale = Results(), args.bin / "shale"
    if calls := [call for call in CALLS if picked(call.group) or picked(str(call))]:
        gpu_libraries.report(args.bin / "calls", calls, args.rounds, results.add)
    if any([process.wait() for process in exporting]):
        sys.exit("exporting failed")
    if picked("models"):
        encoders = [models[name] for name in ENCODERS]
        gpu_models.against_compiled(shale, encoders, args.rounds, results.add)
    if picked("decoding"):
        gpu_models.against_eager(args.bin / "decode", models[DECODER], args.rounds, results.add)
    for name in ENCODERS if picked("start") else ():
        cold, warm = gpu_models.start_times(shale, models[name])
        print(f"{name} starts in {cold:.2f} s with an empty cache, and then in {warm:.2f} s")
    results.finish()


if __name__ == "__main__":
    main()
