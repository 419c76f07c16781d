"""Torch modules as ONNX graphs."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn


def trace(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], varying: Mapping[str, int]
) -> torch.onnx.ONNXProgram:
    """`inputs` are examples, and `varying` names the axis of each that has no fixed size."""
    shapes = tuple({varying[name]: torch.export.Dim.DYNAMIC} if name in varying else None for name in inputs)
    # The exporter warns of libraries that we do not use, and of its own internals.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Positional(module),
            (tuple(inputs.values()),),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=(shapes,),
            opset_version=20,  # The first with GELU as one operator.
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of this machine.
    return program


class _Positional(nn.Module):
    """Takes all its inputs as one tuple, so that their shapes are declared alike whatever the module's signature."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module, self.training = module, False

    def forward(self, inputs: tuple[Tensor, ...]) -> object:
        return self.module(*inputs)
