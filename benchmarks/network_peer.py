"""A network of the shape of FFDNet (Zhang, Zuo and Zhang, 2018), for timing alone: its weights are random.

In grey it has 15 convolutions of 3x3 with 64 channels, on squares of 2x2 pixels and a plane that holds sigma.
"""

from itertools import pairwise

import numpy as np

from ksvd_denoise.compute.cores import usable_cores

from .protocol import Method

NAME = "FFDNet's shape"
PUBLISHED_PSNR = 30.43  # Set12, sigma 25
_CHANNELS = [5, *[64] * 14, 4]


def _layers() -> list[tuple[np.ndarray, np.ndarray]]:
    generator = np.random.default_rng(0)
    return [
        (
            generator.standard_normal((outputs, inputs, 3, 3), np.float32) / (4.5 * inputs) ** 0.5,
            np.zeros(outputs, "f4"),
        )
        for inputs, outputs in pairwise(_CHANNELS)
    ]


def _around(network) -> Method:
    def denoise(noisy: np.ndarray, sigma: float) -> np.ndarray:
        height, width = (extent // 2 for extent in noisy.shape)
        squares = noisy.reshape(height, 2, width, 2).transpose(1, 3, 0, 2).reshape(4, height, width)
        found = network(np.concatenate([squares, np.full_like(squares[:1], sigma)])[None] / 255)
        return 255 * found.reshape(2, 2, height, width).transpose(2, 0, 3, 1).reshape(noisy.shape)

    return denoise


def on_onnxruntime() -> Method:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, last = [], [], "in"
    for number, (weights, biases) in enumerate(_layers()):
        constants += [numpy_helper.from_array(weights, f"w{number}"), numpy_helper.from_array(biases, f"b{number}")]
        nodes.append(helper.make_node("Conv", [last, f"w{number}", f"b{number}"], [f"c{number}"], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"c{number}"], [last := f"r{number}"]))
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("in", nodes[-2].output[0]))
    graph = helper.make_graph(nodes[:-1], "peer", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its idle threads slow the next method
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return _around(lambda inputs: session.run(None, {"in": inputs})[0])


def on_pytorch(dtype: str = "float32") -> Method:
    import torch

    def tensor(array: np.ndarray) -> torch.Tensor:
        layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
        return torch.from_numpy(array).to(getattr(torch, dtype), memory_format=layout)

    layers = [(tensor(weights), tensor(biases)) for weights, biases in _layers()]

    @torch.inference_mode()
    def network(inputs: np.ndarray) -> np.ndarray:
        values = tensor(inputs)
        for number, layer in enumerate(layers):
            values = torch.nn.functional.conv2d(values.relu_() if number else values, *layer, padding=1)
        return values.float().numpy()

    return _around(network)
