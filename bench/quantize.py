"""Quantised files, made by ONNX Runtime's own tools as its users make them."""

from pathlib import Path

import onnx
from onnxruntime import quantization

from layout import Arrays
from vision import crops


class Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: list[Arrays]) -> None:
        self.rest = iter(samples)

    def get_next(self) -> Arrays | None:
        return next(self.rest, None)


def qdq(source: Path, path: Path) -> None:
    """Unsigned activations and signed weights by channel: its fastest form on x86."""
    quantization.quantize_static(
        source,
        path,
        Samples(crops(16, seed=1)),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def four_bits(source: Path, path: Path) -> None:
    """MatMulNBits in blocks of 32. The quantiser skips Gemm, so each becomes MatMul and Add."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(source)
    nodes = []
    for node in model.graph.node:
        if node.op_type != "Gemm":
            nodes.append(node)
            continue
        product = f"{node.output[0]}_product"
        nodes.append(onnx.helper.make_node("MatMul", node.input[:2], [product], node.name))
        nodes.append(onnx.helper.make_node("Add", [product, node.input[2]], node.output))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, path)
