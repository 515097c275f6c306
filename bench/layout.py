"""ONNX's test layout: model.onnx beside test_data_set_K/{input,output}_J.pb."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

Array = NDArray[Any]
Arrays = dict[str, Array]
"""Tensors by name, in the order of the graph's inputs or outputs."""

MODEL = "model.onnx"


def data_set(folder: Path, index: int) -> Path:
    return folder / f"test_data_set_{index}"


def write(folder: Path, kind: str, arrays: Arrays) -> None:
    """Write arrays as KIND_0.pb, KIND_1.pb and so on; kind is "input" or "output"."""
    folder.mkdir(parents=True, exist_ok=True)
    for index, (name, array) in enumerate(arrays.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{kind}_{index}.pb")


def read(folder: Path, kind: str) -> Arrays:
    count = len(list(folder.glob(f"{kind}_*.pb")))
    tensors = [onnx.load_tensor(folder / f"{kind}_{index}.pb") for index in range(count)]
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}


def relative_error(got: Arrays, want: Arrays) -> float:
    """The worst difference in any output, as a share of that output's largest value."""
    errors = []
    for actual, expected in zip(got.values(), want.values(), strict=True):
        if actual.shape != expected.shape or not np.isfinite(actual).all():
            return float("inf")
        errors.append(float(np.abs(actual - expected).max() / np.abs(expected).max()))
    return max(errors)
