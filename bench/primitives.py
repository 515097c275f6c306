"""Compare dnn's primitives with PyTorch's: the same inputs, the results checked, both timed."""

import argparse
import math
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import harness
import layout
import timing

Take = Callable[..., Any]
"""Returns shale's next input, in the given shape."""

Work = Callable[[], Sequence[Any]]
"""Computes what shale's steps do, and returns the results in their order, or None for one."""


@dataclass(frozen=True)
class Case:
    name: str
    line: str
    """What follows `shale dnn`."""
    repeat: Callable[[Take], Work]


def attention(
    heads: int, queries: int, keys: int, depth: int, group: int = 1, causal: bool = False
) -> Case:
    def repeat(take: Take) -> Work:
        q = take(1, heads, queries, depth)
        k, v = (take(1, heads // group, keys, depth) for _ in "kv")
        attend = torch.nn.functional.scaled_dot_product_attention
        return lambda: [attend(q, k, v, is_causal=causal, enable_gqa=group > 1)]

    name = f"attention {heads}/{heads // group}x{queries}x{keys}x{depth}{' causal' * causal}"
    line = f"--heads {heads} --key_heads {heads // group} --queries {queries} --keys {keys}"
    return Case(name, f"attention {line} --depth {depth} --causal {causal:d}", repeat)


def ctc(batch: int, steps: int, labels: int, classes: int) -> Case:
    def repeat(take: Take) -> Work:
        x = take(steps, batch, classes).requires_grad_()
        targets = [take(batch, labels).long(), take(batch).long(), take(batch).long()]

        def work() -> Sequence[Any]:
            loss = torch.nn.functional.ctc_loss(x.log_softmax(2), *targets, reduction="none")
            return [loss, *torch.autograd.grad(loss.sum(), x)]

        return work

    line = f"ctc -n {batch} -k {steps} -l {labels} -c {classes - 1}"
    return Case(f"ctc {batch}x{steps}x{classes}", line, repeat)


EPSILON = 1e-5

Forward = Callable[..., Sequence[Any]]
"""Given a norm's X, Scale and Bias, returns Y and the statistics."""


def norm(name: str, line: str, shape: Sequence[int], size: int, forward: Forward) -> Case:
    def repeat(take: Take) -> Work:
        x, dy, scale, bias = take(*shape), take(*shape), take(size), take(size)
        return both_ways(forward, [x, scale, bias], dy)

    spelled = "x".join(map(str, shape))
    return Case(f"{name} {spelled}", f"{line} --input {spelled}", repeat)


def both_ways(forward: Forward, inputs: list[Any], dy: Any) -> Work:
    for each in inputs:
        each.requires_grad_()

    def work() -> Sequence[Any]:
        outputs = forward(*inputs)
        return [*outputs, *torch.autograd.grad(outputs[0], inputs, dy)]

    return work


def layer_norm(rows: int, size: int) -> Case:
    def forward(x: Any, scale: Any, bias: Any) -> Any:
        return torch.native_layer_norm(x, [size], scale, bias, EPSILON)

    return norm("layer norm", "layernorm", (rows, size), size, forward)


def rms_norm(rows: int, size: int) -> Case:
    def forward(x: Any, scale: Any, bias: Any) -> Any:
        return [torch.nn.functional.rms_norm(x, [size], scale, EPSILON) + bias, None, None]

    return norm("RMS norm", "layernorm --rms 1", (rows, size), size, forward)


def group_norm(n: int, channels: int, side: int, groups: int) -> Case:
    def forward(x: Any, scale: Any, bias: Any) -> Any:
        return torch.native_group_norm(x, scale, bias, n, channels, side * side, groups, EPSILON)

    name = "instance norm" if groups == channels else "group norm"
    return norm(name, f"groupnorm -g {groups}", (n, channels, side, side), channels, forward)


def batch_norm(n: int, channels: int, side: int) -> Case:
    """Training, with running statistics, and backward."""
    shape = (n, channels, side, side)

    def repeat(take: Take) -> Work:
        scale, bias, mean, variance = (take(channels) for _ in range(4))
        x, dy = take(*shape), take(*shape)

        def forward(*inputs: Any) -> Sequence[Any]:
            saved = torch.native_batch_norm(*inputs, mean, variance, True, 0.1, EPSILON)
            return [*saved, mean, variance]

        return both_ways(forward, [x, scale, bias], dy)

    spelled = "x".join(map(str, shape))
    return Case(f"batch norm {spelled}", f"bnorm --input {spelled} -m 1 -b 1 -s 1 -r 1", repeat)


GATES = {"tanh": [0], "lstm": [0, 2, 3, 1], "gru": [1, 0, 2]}
"""Where shale, like ONNX, has each of PyTorch's gates."""

WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def reorder(weights: Any, gates: Sequence[int]) -> Any:
    return weights.unflatten(1, (len(gates), -1))[:, list(gates)].flatten(1, 2)


def load_weights(net: Any, take: Take, gates: Sequence[int]) -> list[Any]:
    """Give net shale's weights, and return its parameters in shale's order."""
    parameters = []
    for layer in range(net.num_layers):
        for name in WEIGHTS:
            pair = [getattr(net, f"{name}_l{layer}{suffix}") for suffix in ("", "_reverse")]
            both = reorder(take(2, *pair[0].shape), gates)
            with torch.no_grad():
                for parameter, values in zip(pair, both, strict=True):
                    parameter.copy_(values)
            parameters += pair
    return parameters


def rnn(mode: str, batch: int, steps: int, size: int, training: bool = False) -> Case:
    """Two layers, both ways."""
    gates, layers = GATES[mode], 2

    def repeat(take: Take) -> Work:
        def take_states() -> list[Any]:
            return [take(2 * layers, batch, size) for _ in range(1 + (mode == "lstm"))]

        x, states = take(steps, batch, size), take_states()
        kind = {"tanh": torch.nn.RNN, "lstm": torch.nn.LSTM, "gru": torch.nn.GRU}[mode]
        net = kind(size, size, layers, bidirectional=True, device=x.device, dtype=x.dtype)
        parameters = load_weights(net, take, gates)

        def forward() -> list[Any]:
            y, last = net(x, tuple(states) if mode == "lstm" else states[0])
            return [y, *last] if mode == "lstm" else [y, last]

        if not training:
            infer: Work = torch.inference_mode()(forward)
            return infer
        given = [take(steps, batch, 2 * size), *take_states()]
        inputs = [each.requires_grad_() for each in (x, *states)]

        def train() -> Sequence[Any]:
            outputs = forward()
            gradients = torch.autograd.grad(outputs, inputs + parameters, given)
            return Gradients([*outputs, *gradients[: len(inputs)]], gradients[len(inputs) :], gates)

        return train

    line = f"rnn -m {mode} -n {batch} -k {steps} -W {size} -H {size} -l {layers} -r 1 -b 1"
    name = f"{mode} {batch}x{steps}x{size}{' training' * training}"
    return Case(name, f"{line} -c {not training:d}", repeat)


class Gradients(list[Any]):
    """Results, then gradients of weights, which take shale's order only when read, untimed."""

    def __init__(self, results: list[Any], weights: Sequence[Any], gates: Sequence[int]) -> None:
        super().__init__(results)
        self.weights, self.gates = weights, np.argsort(gates).tolist()

    def __iter__(self) -> Iterator[Any]:
        yield from super().__iter__()
        for first in range(0, len(self.weights), 2):
            yield reorder(torch.stack(self.weights[first : first + 2]), self.gates)


CASES = [
    *(attention(12, tokens, tokens, depth) for tokens in (128, 197, 1500) for depth in (32, 64)),
    attention(12, 1024, 1024, 64, causal=True),
    attention(12, 1, 8192, 64),
    attention(32, 1, 8192, 128, group=4),
    *(rnn(mode, batch, 64, 256) for mode in GATES for batch in (1, 32)),
    *(rnn(mode, 32, 64, 128, training=True) for mode in GATES),
    ctc(32, 50, 10, 29),
    ctc(16, 100, 20, 5000),
    layer_norm(4096, 768),
    rms_norm(4096, 768),
    group_norm(2, 320, 64, 32),
    group_norm(8, 64, 64, 64),
    batch_norm(16, 64, 56),
]


def compare(case: Case, args: argparse.Namespace, table: harness.Table) -> None:
    device = "cuda" if args.device == "gpu" else "cpu"
    command = [args.shale, "dnn", *case.line.split(), "-V", 0, "--device", args.device]
    command += ["--threads", args.threads]
    with tempfile.TemporaryDirectory() as folder:
        harness.output_of([*command, "--dump", folder])
        inputs, outputs = (dumped(Path(folder), name) for name in ("input", "output"))

    def repeat_in(dtype: Any) -> Work:
        tensors = (torch.tensor(each, dtype=dtype, device=device) for each in inputs)
        return case.repeat(lambda *shape: next(tensors).view(shape))

    work = repeat_in(torch.float32)
    error = max(
        layout.relative_error({"": got}, {"": want.detach().cpu().numpy().ravel()})
        for got, want in zip(outputs, repeat_in(torch.float64)(), strict=True)
        if want is not None
    )

    def shale() -> dict[str, float]:
        report = harness.output_of([*command, "-w", 1, "-i", args.runs])
        return {"shale": math.fsum(map(float, re.findall(r"([\d.]+) ms", report)))}

    def peer() -> dict[str, float]:
        return {"peer": timing.median_ms(partial(finish, work, device), args.runs)}

    ms = timing.interleave(args.rounds, shale, peer)
    times = (f"{ms['shale']:.3f}", f"{ms['peer']:.3f}", f"{ms['peer'] / ms['shale']:.2f}")
    table.row(case.name, *times, error=error)


def dumped(folder: Path, name: str) -> list[Any]:
    count = len(list(folder.glob(f"{name}_*.npy")))
    return [np.load(folder / f"{name}_{i}.npy").ravel() for i in range(count)]


def finish(work: Work, device: str) -> None:
    work()
    if device == "cuda":
        torch.cuda.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the cases whose names hold one of these")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--threads", type=int, default=1, help="on the CPU (default: 1)")
    harness.add_timing_arguments(parser, runs=10)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.backends.cudnn.allow_tf32 = False

    table = harness.Table("primitive".ljust(36), "shale ms", "PyTorch ms", "speed")
    for case in CASES:
        if any(word in case.name for word in args.words or [""]):
            compare(case, args, table)
    table.finish("PyTorch in float64")


if __name__ == "__main__":
    main()
