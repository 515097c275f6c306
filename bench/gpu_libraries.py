"""Time single calls beside cuBLAS and cuDNN, each side as a CUDA graph of runs back to back."""

import ctypes
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

import timing
from gpu_calls import Call

PERIOD = 65521
"""Operands repeat after this many random numbers: a prime, so that no stride shares it."""

TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-4, "float64": 1e-11}
"""As a share of the largest result. A half type's is a few steps of its rounding."""

Run = Callable[[], Any]


class Shale:
    """The program of bench/calls."""

    def __init__(self, binary: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([binary.absolute()], stdin=pipe, stdout=pipe, text=True)

    def ask(self, **request: object) -> float:
        assert self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline() or sys.exit("bench/calls failed"))


def described(call: Call) -> dict[str, object]:
    return asdict(call) | {"lengths": [math.prod(shape) for shape in call.shapes]}


def periods(call: Call) -> list[torch.Tensor]:
    dtype = getattr(torch, call.type)
    numbers = list(torch.randn(3, PERIOD, dtype=torch.float64, device="cuda").to(dtype))
    if call.routine == "trsm":  # close to a reflection, so that solving again stays in range
        n = call.shapes[0][0]
        triangle = torch.randn(n, n, dtype=dtype, device="cuda") / n
        numbers[0] = triangle.fill_diagonal_(-1).flatten()
    return numbers


def cublas(call: Call, name: str, *arguments: int | float | torch.Tensor) -> Run:
    """A routine that PyTorch does not reach directly. Its scalars are on the device."""
    library = ctypes.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
    function = library[f"cublas{'S' if call.type == 'float32' else 'D'}{name}_v2"]
    dtype = getattr(torch, call.type)
    kept = [
        torch.tensor(each, dtype=dtype, device="cuda") if isinstance(each, float) else each
        for each in arguments
    ]

    def run() -> None:
        handle = ctypes.c_void_p(torch.cuda.current_blas_handle())
        library.cublasSetPointerMode_v2(handle, 1)
        words = (x if isinstance(x, int) else ctypes.c_void_p(x.data_ptr()) for x in kept)
        if status := function(handle, *words):
            sys.exit(f"{call}: cuBLAS gives status {status}")
        library.cublasSetPointerMode_v2(handle, 0)

    return run


def cudnn(call: Call, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> Run:
    a, b, c = (each.permute(0, 3, 1, 2) for each in (a, b, c))
    x, w, y = [(a, b, c), (c, b, a), (a, c, b)][call.direction]
    window = [call.stride] * 2, [call.taps // 2] * 2, [1, 1], False, [0, 0], 1
    if call.direction == 0:
        return lambda: torch.convolution(x, w, None, *window).permute(0, 2, 3, 1)
    wanted = [call.direction == 1, call.direction == 2, False]
    backward = torch.ops.aten.convolution_backward
    return lambda: backward(y, x, w, None, *window, wanted)[call.direction - 1].permute(0, 2, 3, 1)


def peer(call: Call, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> Run:
    """A run returns its result, or leaves it in C."""

    def turned(x: torch.Tensor, transposed: bool) -> torch.Tensor:
        return x.view(x.mT.shape).mT if transposed else x

    m, n = call.m, call.n
    match call.routine:
        case "conv":
            return cudnn(call, a, b, c)
        case "gemm":
            a, b, c = (x.squeeze(0) for x in (turned(a, call.transa), turned(b, call.transb), c))
            return lambda: torch.matmul(a, b, out=c)
        case "gemv":
            return lambda: torch.mv(turned(a, call.transa), b, out=c)
        case "trsm":  # cuBLAS sees the transposes: the other side, and an upper triangle
            modes = (0, 1, 1, 0) if call.transa else (1, 1, 0, 0)
            return cublas(call, "trsm", *modes, n, m, 1.0, a, len(a), c, n)
        case "dot":
            return cublas(call, "dot", n, a, 1, b, 1, c)
        case "nrm2":
            return cublas(call, "nrm2", n, a, 1, c)
        case "axpy":
            return cublas(call, "axpy", n, 0.5, a, 1, c, 1)
    return cublas(call, "scal", n, -1.0, c, 1)


def timer(run: Run, runs: int) -> Callable[[], float]:
    """Return a function that gives the microseconds of one run. It warms up as shale's does."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    for _ in range(runs):
        run()
    graph.capture_end()

    def microseconds() -> float:
        events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
        for event in events:
            graph.replay()
            event.record()
        events[1].synchronize()
        return float(1e3 * events[0].elapsed_time(events[1]) / runs)

    return microseconds


def compare(shale: Shale, call: Call, rounds: int) -> tuple[dict[str, float], float]:
    """Return each side's microseconds, and the difference between their results."""
    lengths, numbers = [math.prod(shape) for shape in call.shapes], periods(call)
    every = 251 if lengths[2] > PERIOD else 1
    with tempfile.TemporaryDirectory() as folder:
        for index, period in enumerate(numbers):
            period.view(torch.uint8).cpu().numpy().tofile(Path(folder, str(index)))
        shale.ask(load=described(call), folder=folder, every=every)
        got = torch.frombuffer(bytearray(Path(folder, "result").read_bytes()), dtype=period.dtype)
    operands = [
        period.repeat(math.ceil(length / len(period)))[:length].view(shape)
        for period, length, shape in zip(numbers, lengths, call.shapes, strict=True)
    ]
    run = peer(call, *operands)
    result = run()
    want = (operands[2] if result is None else result).flatten()[::every].cpu().double()
    error = float(((got.double() - want).abs().max() / want.abs().max()).nan_to_num(math.inf))

    runs = min(math.ceil(1500 / shale.ask(time=1)), 50)
    theirs = timer(run, runs)
    sides = lambda: {"shale": shale.ask(time=runs)}, lambda: {"peer": theirs()}
    return timing.interleave(rounds, *sides), error


def report(binary: Path, calls: list[Call], rounds: int, add_row: Callable[..., None]) -> None:
    torch.backends.cudnn.benchmark = True
    shale = Shale(binary)
    shale.ask(compile=[described(call) for call in calls])
    with torch.cuda.stream(torch.cuda.Stream()), torch.inference_mode():
        for call in calls:
            us, error = compare(shale, call, rounds)
            add_row(call.group, str(call), us["shale"], us["peer"], error, TOLERANCES[call.type])
    shale.process.communicate()
