"""Time shale beside ONNX Runtime on the CPU, in float32."""

import argparse
import subprocess

import onnxruntime

import harness
import layout
from export import Export, export_missing


def compare(table: harness.Table, model: Export, threads: int, args: argparse.Namespace) -> None:
    data_set = layout.data_set(model.folder, 0)
    inputs = layout.read(data_set, "input")
    shale = harness.Shale(args.shale, ["--device", "cpu", "--threads", str(threads)])

    def time_shale() -> dict[str, float]:
        return {"shale": shale.perf(data_set, args.runs)["median_ms"]}

    def time_peer() -> dict[str, float]:
        # A session lives for one turn, so that its spinning threads take nothing from shale.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(
            model.folder / layout.MODEL, options, providers=["CPUExecutionProvider"]
        )
        return {"peer": harness.median_ms(lambda: session.run(None, inputs), args.runs)}

    ms = harness.interleave(args.rounds, time_shale, time_peer)
    table.row(
        model.folder.name,
        harness.describe(inputs),
        str(threads),
        f"{ms['shale']:.2f}",
        f"{ms['peer']:.2f}",
        f"{ms['peer'] / ms['shale']:.2f}x",
        error=shale.error(model.folder),
    )


def main() -> None:
    parser = harness.new_parser(__doc__, runs=20)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="(default: 1 2)")
    args = parser.parse_args()
    models = export_missing(args)
    subprocess.run([args.shale.absolute(), "devices"], check=True)
    print(f"ONNX Runtime {onnxruntime.__version__}\n")
    table = harness.Table("model", "input", "threads", "shale ms", "ONNX Runtime ms", "speed")
    for model in models:
        for threads in args.threads:
            compare(table, model, threads, args)
    table.finish()


if __name__ == "__main__":
    main()
