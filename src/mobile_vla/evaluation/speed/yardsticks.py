"""What a policy's speed is held against: stock Kosmos-2, and how fast this processor multiplies matrices."""

from collections.abc import Callable
from statistics import median
from timeit import repeat

import numpy as np
import onnxruntime
import torch
import transformers
from onnx import TensorProto, helper, numpy_helper
from transformers.initialization import no_init_weights

from mobile_vla.core.parallel import core_count
from mobile_vla.evaluation.speed.timing import Stock, peak_memory_mb

WINDOW = 12
_TEXT_TOKENS = 21
"""The benchmark's instruction in Mobile VLA's prompt, and the action and end tokens."""
_MATRIX = 1536


def random_kosmos2(config: "transformers.Kosmos2Config | None" = None) -> torch.nn.Module:
    """The default config is that of the published model."""
    with no_init_weights():
        model = transformers.Kosmos2ForConditionalGeneration(config or transformers.Kosmos2Config())
    model.tie_weights()
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            is_gain = "norm" in name.replace("_ln", "norm") and name.endswith("weight")
            weight.uniform_(-0.03, 0.03, generator=generator).add_(is_gain)
    return model.eval()


@torch.inference_mode()
def time_stock(config: "transformers.Kosmos2Config | None" = None) -> Stock:
    """transformers' own model in fp32 on the CPU. The pictures are ready beforehand, which is in its favour."""
    model = random_kosmos2(config)
    shape: transformers.Kosmos2Config = model.config
    is_image = torch.tensor([[0] * 2 + [1] * shape.latent_query_num + [0] * (1 + _TEXT_TOKENS)])

    def forward(frames: int) -> Callable[[], object]:
        pixels, mask = torch.randn(frames, 3, *[shape.vision_config.image_size] * 2), is_image.repeat(frames, 1)
        return lambda: model(pixel_values=pixels, input_ids=mask + 4, image_embeds_position_mask=mask, use_cache=False)

    frame_s = median(repeat(forward(1), number=1, repeat=6)[1:])
    window_s = min(repeat(forward(WINDOW), number=1, repeat=2))
    return Stock(1000 * frame_s, 1000 * window_s, peak_memory_mb(), sum(each.numel() for each in model.parameters()))


def matrix_rate(precision: str) -> float:
    """Billions of operations a second, at best, in a product of two large matrices on the CPU."""
    if precision == "int8":
        multiply = _integer_product()
    else:
        dtype = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[precision]
        matrix = torch.randn(_MATRIX, _MATRIX).to(dtype)
        multiply = lambda: torch.nn.functional.linear(matrix, matrix)  # noqa: E731
    return 2 * _MATRIX**3 / min(repeat(multiply, number=1, repeat=12)) / 1e9


def _integer_product() -> Callable[[], object]:
    shape, options = (_MATRIX, _MATRIX), onnxruntime.SessionOptions()
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "product",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("c", TensorProto.INT32, shape)],
        [numpy_helper.from_array(np.ones(shape, np.int8), "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options.intra_op_num_threads = core_count()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = {"a": np.ones(shape, np.uint8)}
    return lambda: session.run(None, inputs)
