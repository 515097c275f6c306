"""Write the models that are missing, each with real inputs and ONNX Runtime's outputs."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

import layout
from zoo import MODELS, Published


@dataclass(frozen=True)
class Export:
    """One model on disk."""

    name: str
    seeded: bool
    folder: Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"of: {', '.join(MODELS)}")
    parser.add_argument(
        "--models",
        type=Path,
        default=Path(__file__).parent / "models",
        metavar="DIR",
        help="where the models are kept (default: bench/models)",
    )
    parser.add_argument(
        "--seeded", action="store_true", help="use seeded weights, and download nothing"
    )


def export_missing(args: argparse.Namespace) -> list[Export]:
    """Return the models that the arguments name, writing those that aren't there yet."""
    available = [
        name for name, model in MODELS.items() if not (args.seeded and isinstance(model, Published))
    ]
    if unknown := [name for name in args.names if name not in available]:
        sys.exit(f"no model {', '.join(unknown)}: choose among {', '.join(available)}")
    suffix = "-seeded" if args.seeded else ""
    exports = [
        Export(name, args.seeded, args.models / (name + suffix)) for name in args.names or available
    ]
    for export in exports:
        if not export.folder.exists():
            print(f"exporting {export.folder}", file=sys.stderr)
            write(export)
    return exports


def write(export: Export) -> None:
    model = MODELS[export.name]
    export.folder.parent.mkdir(parents=True, exist_ok=True)
    # The folder appears whole or not at all, so an interrupted export is redone.
    with tempfile.TemporaryDirectory(prefix=".", dir=export.folder.parent) as scratch:
        folder = Path(scratch) / "export"
        folder.mkdir()
        model.write(folder / layout.MODEL, export.seeded)
        session = onnxruntime.InferenceSession(folder / layout.MODEL)
        names = [output.name for output in session.get_outputs()]
        for index, sample in enumerate(model.samples(export.seeded)):
            inputs = {each.name: sample[each.name] for each in session.get_inputs()}
            outputs = dict(zip(names, session.run(names, inputs), strict=True))
            layout.write(layout.data_set(folder, index), "input", inputs)
            layout.write(layout.data_set(folder, index), "output", outputs)
        folder.rename(export.folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    export_missing(parser.parse_args())


if __name__ == "__main__":
    main()
