"""The table of models: each is a network and a way to get its ONNX file."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import huggingface_hub
import torch

from layout import Arrays
from text import Encoder
from vision import Classifier


class Network(Protocol):
    """An architecture with its weights and inputs. Seeded ones need no download."""

    @property
    def axes(self) -> dict[str, dict[int, str]]:
        """The dynamic axes of every input, then of every output."""

    def module(self, seeded: bool) -> torch.nn.Module: ...

    def samples(self, seeded: bool) -> list[Arrays]:
        """Inputs for each data set. The first is the one that is timed."""


@dataclass(frozen=True)
class Exported:
    """A file written by one of PyTorch's two exporters."""

    network: Network
    dynamo: bool = False

    def write(self, path: Path, seeded: bool) -> None:
        # Tracing takes a dimension of one for a constant, so trace the largest batch.
        sample = max(self.network.samples(seeded), key=batch_size)
        axes = self.network.axes
        torch.onnx.export(
            self.network.module(seeded),
            tuple(torch.from_numpy(array) for array in sample.values()),
            str(path),
            input_names=list(sample),
            output_names=[name for name in axes if name not in sample],
            dynamo=self.dynamo,
            dynamic_shapes=[axes[name] for name in sample] if self.dynamo else None,
            dynamic_axes=None if self.dynamo else axes,
            verbose=False,
        )


@dataclass(frozen=True)
class Published:
    """A file from huggingface.co, unedited. It has no seeded form."""

    network: Network
    repository: str
    file: str

    def write(self, path: Path, seeded: bool) -> None:
        shutil.copyfile(huggingface_hub.hf_hub_download(self.repository, self.file), path)


def batch_size(sample: Arrays) -> int:
    return len(next(iter(sample.values())))


RESNET50 = Classifier("resnet50.a1_in1k")
MINILM = Encoder("sentence-transformers/all-MiniLM-L6-v2", layers=6, width=384, heads=12)

MODELS: dict[str, Exported | Published] = {
    "resnet50": Exported(RESNET50),
    "minilm-xenova": Published(MINILM, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "resnet18": Exported(Classifier("resnet18.a1_in1k")),
    "minilm": Exported(MINILM),
    "resnet50-dynamo": Exported(RESNET50, dynamo=True),
    "minilm-dynamo": Exported(MINILM, dynamo=True),
}
