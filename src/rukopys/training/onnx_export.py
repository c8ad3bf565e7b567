"""Exporting a network to ONNX, in float and in int8."""

import tempfile
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from rukopys.arrays import FloatArray
from rukopys.files import write_file
from rukopys.models.backends.onnx_backend import get_int8_path

_STATICALLY_QUANTIZED_OPERATORS = ["Conv", "Relu", "Add", "Mul", "Resize", "Sigmoid"]


class ExampleInput(NamedTuple):
    tensor: Tensor
    dynamic_axes: tuple[int, ...]


class ByteEncoding(NamedTuple):
    """The network's first convolution sees `(input - zero_point) * scale` of an input of bytes."""

    scale: float
    zero_point: int


def export_onnx(
    network: nn.Module,
    inputs: dict[str, ExampleInput],
    path: Path,
    calibration_inputs: Sequence[dict[str, FloatArray]] = (),
    byte_encoding: ByteEncoding | None = None,
) -> None:
    """Write the float export, and an int8 one if there are inputs to calibrate it on.

    With `byte_encoding`, the int8 export takes its input as bytes, which it need not convert.
    """
    dynamic = torch.export.Dim.DYNAMIC
    with warnings.catch_warnings(action="ignore"):  # the exporter warns about its own internals
        program = torch.onnx.export(
            network.to(memory_format=torch.contiguous_format).eval(),
            tuple(example.tensor for example in inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=tuple(
                dict.fromkeys(each.dynamic_axes, dynamic) for each in inputs.values()
            ),
            dynamo=True,
            verbose=False,
        )
    assert program
    model = program.model_proto
    graph = model.graph
    for item in (
        graph,
        *graph.node,
        *graph.value_info,
        *graph.initializer,
        *graph.input,
        *graph.output,
    ):
        del item.metadata_props[:]  # stack traces, which contain local paths
    get_int8_path(path).unlink(missing_ok=True)
    if calibration_inputs and find_spec("onnxruntime"):
        write_file(get_int8_path(path), _quantize_model(model, calibration_inputs, byte_encoding))
    _store_matrices_as_float16(model)
    write_file(path, model.SerializeToString())


def _store_matrices_as_float16(model: onnx.ModelProto) -> None:
    """Halve the file size. ONNX Runtime folds the casts when it loads the model."""
    for initializer in model.graph.initializer:
        if initializer.data_type == TensorProto.FLOAT and len(initializer.dims) > 1:
            name, values = initializer.name, numpy_helper.to_array(initializer).astype("float16")
            initializer.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            cast = helper.make_node("Cast", [initializer.name], [name], to=TensorProto.FLOAT)
            model.graph.node.insert(0, cast)


def _quantize_model(
    model: onnx.ModelProto,
    calibration_inputs: Sequence[dict[str, FloatArray]],
    byte_encoding: ByteEncoding | None,
) -> bytes:
    """Quantize convolutions statically, and matrix products dynamically."""
    from onnxruntime import quantization

    feeds = iter(calibration_inputs)

    class CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, FloatArray] | None:
            return next(feeds, None)

    # Seven-bit weights cannot overflow on CPUs that lack VNNI.
    options: dict[str, Any] = {"per_channel": True, "reduce_range": True}
    first_tensor = next(node for node in model.graph.node if node.op_type == "Conv").input[0]
    overrides = {}
    if byte_encoding:
        scale, zero_point = np.float32(byte_encoding.scale), np.uint8(byte_encoding.zero_point)
        overrides[first_tensor] = [{"scale": np.array(scale), "zero_point": np.array(zero_point)}]
    with tempfile.TemporaryDirectory() as directory:
        onnx.save(model, path := Path(directory) / "network.onnx")
        quantization.quantize_static(
            path,
            path,
            CalibrationReader(),
            op_types_to_quantize=_STATICALLY_QUANTIZED_OPERATORS,
            nodes_to_quantize=_select_convolution_span(model.graph),
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"TensorQuantOverrides": overrides},
            **options,
        )
        quantization.quantize_dynamic(path, path, op_types_to_quantize=["MatMul"], **options)
        quantized = onnx.load(path)
    if byte_encoding:
        _bypass_input_quantization(quantized.graph, first_tensor)
    return quantized.SerializeToString()


def _bypass_input_quantization(graph: onnx.GraphProto, tensor_name: str) -> None:
    """Make the graph's input stand for the quantized form of `tensor_name`, which it equals."""
    [quantizer] = (node for node in graph.node if tensor_name in node.input)
    for node in graph.node:
        if node.input[0] == quantizer.output[0]:
            node.input[0] = graph.input[0].name
    producers, unused = {node.output[0]: node for node in graph.node}, quantizer.output[0]
    while unused in producers:
        graph.node.remove(producers[unused])
        unused = producers[unused].input[0]
    graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8


def _select_convolution_span(graph: onnx.GraphProto) -> list[str]:
    """Return the node names from the first quantizable convolution to the last one's activation."""
    shapes = {initializer.name: initializer.dims for initializer in graph.initializer}
    convolutions = {index: node for index, node in enumerate(graph.node) if node.op_type == "Conv"}
    # Heads need their precision, and one-channel kernels run no faster in int8.
    float_indices = {
        index
        for index, node in convolutions.items()
        if "head" in node.input[1] or shapes[node.input[1]][1] == 1
    }
    indices = sorted(convolutions.keys() - float_indices)
    span = range(indices[0], min(indices[-1] + 2, len(graph.node)))
    return [graph.node[index].name for index in span if index not in float_indices]
