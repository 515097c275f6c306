"""Time whole models in float16 beside PyTorch on a GPU."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch._inductor.config

import harness
import layout
import timing
from export import Export
from zoo import MODELS, Exported

TOLERANCE = 2e-2
"""How far float16 may be from float32, as a share of the largest output."""

INT8_TOLERANCE = 0.2
BATCHES = (1, 32)
RUNS = 100
DECODED = 128


def network(model: Export) -> torch.nn.Module:
    source = MODELS[model.name]
    if not isinstance(source, Exported):
        sys.exit(f"{model.name} is a published file, which PyTorch cannot run")
    return source.network.module(model.seeded).cuda()


def batch_of(model: Export, size: int) -> layout.Arrays:
    """The first data set's one sample, shifted a little further for each of a batch."""
    inputs = layout.read(layout.data_set(model.folder, 0), "input")
    return {
        name: np.concatenate([np.roll(array, shift, axis=-1) for shift in range(size)])
        for name, array in inputs.items()
    }


def serve_compiled(model: Export, size: int, pipe: Connection) -> None:
    """Send the float32 result, and then the compiled network's time for each request."""
    torch._inductor.config.freezing = True
    torch._inductor.config.compile_threads = 4
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    torch.set_grad_enabled(False)
    module, inputs = (
        network(model),
        [torch.tensor(x).cuda() for x in batch_of(model, size).values()],
    )
    result = module(*inputs)
    want = (result[0] if isinstance(result, tuple) else result).cpu().numpy()

    last = {"memory_format": torch.channels_last}
    inputs = [x.half().contiguous(**last) if x.ndim == 4 else x for x in inputs]
    compiled = torch.compile(module.half().to(**last), dynamic=False)
    graph = torch.cuda.CUDAGraph()
    for _ in range(timing.WARM_UP):
        compiled(*inputs)
    with torch.cuda.graph(graph):
        compiled(*inputs)
    pipe.send(want)
    while pipe.recv():
        pipe.send(timing.median_ms(lambda: (graph.replay(), torch.cuda.synchronize()), RUNS))


class Compiled:
    """torch.compile's network, as a CUDA graph, in a process so that several compile at once."""

    def __init__(self, model: Export, size: int) -> None:
        self.model, self.size = model, size
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve_compiled, args=(model, size, theirs))
        self.process.start()

    def time(self) -> dict[str, float]:
        self.pipe.send(True)
        return {"peer": self.pipe.recv()}


@dataclass(frozen=True)
class Case:
    """A model or a saved program, with a folder of inputs."""

    binary: Path
    file: Path
    inputs: Path
    precision: tuple[str, ...] = ("--fp16",)

    def command(self, verb: str, *flags: object, device: str = "gpu") -> list[object]:
        where = ["--input-dir", self.inputs, "--device", device, "--tuning", "none"]
        return [self.binary.absolute(), verb, self.file, *where, *self.precision, *flags]

    def in_int8(self) -> "Case":
        """Calibrate every layer on the inputs, once."""
        saved, every_layer = self.inputs / "int8.shale", ("--int8", "--max-error", "inf")
        harness.output_of(self.command("compile", *every_layer, "-o", saved, device="cpu"))
        return Case(self.binary, saved, self.inputs, ())

    def perf(self, runs: int = RUNS) -> Any:
        return harness.report_of(self.command("perf", "--json", "-n", runs))

    def time(self, side: str = "shale") -> dict[str, float]:
        return {side: self.perf()["device_ms"]}

    def error(self, want: layout.Array) -> float:
        with tempfile.TemporaryDirectory() as outputs:
            harness.output_of(self.command("run", "--output-dir", outputs))
            return layout.relative_error(layout.read(Path(outputs), "output"), {"": want})


def against_compiled(
    binary: Path, models: list[Export], rounds: int, add_row: Callable[..., None]
) -> None:
    peers = [Compiled(model, size) for model in models for size in BATCHES]
    wanted = [peer.pipe.recv() for peer in peers]
    for peer, want in zip(peers, wanted, strict=True):
        name = f"{peer.model.name}, batch {peer.size}"
        with tempfile.TemporaryDirectory() as folder:
            layout.write(Path(folder), "input", batch_of(peer.model, peer.size))
            half = Case(binary, peer.model.folder / layout.MODEL, Path(folder))
            error, ms = half.error(want), timing.interleave(rounds, half.time, peer.time)
            add_row("models", name, 1e3 * ms["shale"], 1e3 * ms["peer"], error, TOLERANCE)
            if peer.model.name == "resnet50" and peer.size > 1:
                int8 = half.in_int8()
                error = int8.error(want)
                ms = timing.interleave(rounds, int8.time, partial(half.time, "peer"))
                add_row("int8", name, 1e3 * ms["shale"], 1e3 * ms["peer"], error, INT8_TOLERANCE)
        peer.pipe.send(False)
        peer.process.join()


def start_times(binary: Path, model: Export) -> tuple[float, float]:
    """Seconds from the file to the first result, with an empty cache of kernels and then again."""
    case = Case(binary, model.folder / layout.MODEL, layout.data_set(model.folder, 0))
    command = [str(word) for word in case.command("perf", "--json", "-n", 1)]
    with tempfile.TemporaryDirectory() as cache:
        settings = os.environ | {"SHALE_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        cold, warm = (json.loads(subprocess.check_output(command, env=settings)) for _ in range(2))
    return cold["load_ms"] / 1e3, warm["load_ms"] / 1e3


def against_eager(binary: Path, model: Export, rounds: int, add_row: Callable[..., None]) -> None:
    """Decode greedily from token 0, with the cache on the device."""
    decoder = network(model).network
    command = [binary.absolute(), "-device", "gpu", "-fp16", "-json", model.folder / layout.MODEL]

    def eager() -> None:
        token, cache = 0, None
        for _ in range(DECODED):
            result = decoder(torch.tensor([[token]], device="cuda"), past_key_values=cache)
            token, cache = int(result.logits[0, -1].argmax()), result.past_key_values

    def time_eager() -> dict[str, float]:
        start = time.perf_counter()
        eager()
        return {"peer": 1e3 * (time.perf_counter() - start)}

    with torch.inference_mode():
        # A near tie may go either way, so shale's tokens are judged by their float32 scores.
        tokens = torch.tensor(harness.report_of(command)["tokens"], device="cuda")[-DECODED:]
        logits = decoder(torch.cat([tokens[:1] * 0, tokens[:-1]])[None]).logits[0]
        shortfall = logits.max(dim=1).values - logits.gather(1, tokens[:, None])[:, 0]
        error = float(shortfall.max() / logits.abs().max())
        decoder.half()
        eager()
        ours = lambda: {"shale": harness.report_of(command)["median_ms"]}  # noqa: E731
        ms = timing.interleave(rounds, ours, time_eager)
    name = f"{model.name}, {DECODED} tokens"
    add_row("decoding", name, 1e3 * ms["shale"], 1e3 * ms["peer"], error, TOLERANCE)
