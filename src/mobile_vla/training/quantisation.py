"""ONNX graphs in INT8, by ONNX Runtime's own quantiser. Only large layers are touched: small ones save no time."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

_FEWEST_WEIGHTS = 2**17
# Seven-bit weights, because a processor without VNNI overflows on eight, and an export may run on any.
_WEIGHTS = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, name: str, examples: Sequence[np.ndarray]) -> None:
        self._feeds = ({name: example} for example in examples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(source: Path, out: Path, operators: Sequence[str], examples: Sequence[np.ndarray] = ()) -> None:
    """`operators` are scaled afresh at each run. A network of convolutions is scaled once, to fit `examples`."""
    graph = onnx.load(source, load_external_data=False).graph
    logging.disable(logging.WARNING)  # It gives advice on the root logger.
    try:
        if examples and sum(node.op_type == "Conv" for node in graph.node) > 1:
            quantization.quantize_static(
                source,
                out,
                _Examples(graph.input[0].name, examples),
                op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
                nodes_to_quantize=_convolutional(graph),
                activation_type=quantization.QuantType.QUInt8,
                **_WEIGHTS,
            )
        else:
            large = {
                weight.name: weight.dims for weight in graph.initializer if math.prod(weight.dims) >= _FEWEST_WEIGHTS
            }
            # ONNX Runtime cannot multiply by a quantised stack of matrices.
            left = [
                node.name
                for node in graph.node
                if not any(x in large and (node.op_type != "MatMul" or len(large[x]) == 2) for x in node.input)
            ]
            quantization.quantize_dynamic(
                source, out, list(operators), nodes_to_exclude=left, use_external_data_format=True, **_WEIGHTS
            )
    finally:
        logging.disable(logging.NOTSET)


def _convolutional(graph: onnx.GraphProto) -> list[str]:
    """The convolutions and what joins them, so that values stay in integers from the first to the last."""
    names: list[str] = []
    made: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type in ("Add", "Relu", "MaxPool") and made.issuperset(node.input)):
            names.append(node.name)
            made.update(node.output)
    return names
