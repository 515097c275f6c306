"""A peer's side of cpu.py: it speaks as runner does for shale, but has only one caller."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import layout

Run = Callable[[layout.Arrays], list[layout.Array]]
Load = Callable[[Path, int], Run]


def onnx_runtime() -> tuple[str, Load]:
    import onnxruntime

    def load(model: Path, threads: int) -> Run:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)

    return onnxruntime.__version__, load


def open_vino() -> tuple[str, Load]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so it reports no usage
    import openvino

    def load(model: Path, threads: int) -> Run:
        # Left to itself it computes in bfloat16 where it can.
        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
        return lambda inputs: list(request.infer(inputs, share_inputs=True).values())

    return openvino.__version__.split("-")[0], load


PEERS = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("threads", type=int)
    args = parser.parse_args()
    _, load = PEERS[args.peer]()
    inputs = layout.read(args.data_set, "input")

    start = time.perf_counter()
    run = load(args.data_set.parent / layout.MODEL, args.threads)
    compile_ms = 1e3 * (time.perf_counter() - start)
    outputs = run(inputs)
    load_ms = 1e3 * (time.perf_counter() - start)

    got = {str(index): np.asarray(array) for index, array in enumerate(outputs)}
    error = layout.relative_error(got, layout.read(args.data_set, "output"))
    print(json.dumps({"compile_ms": compile_ms, "load_ms": load_ms, "error": error}), flush=True)
    for _request in sys.stdin:
        start = time.perf_counter()
        run(inputs)
        print(1e3 * (time.perf_counter() - start), flush=True)


if __name__ == "__main__":
    main()
