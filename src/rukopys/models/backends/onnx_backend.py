"""ONNX Runtime on the CPU. It does not import torch."""

from pathlib import Path

from rukopys.arrays import AnyArray, FloatArray
from rukopys.errors import ModelError


class OnnxNetwork:
    """Each call runs on the calling thread alone; callers parallelize over inputs."""

    is_multithreaded = masks_padding = False

    def __init__(self, path: Path) -> None:
        import onnxruntime

        # ORT_DISABLE_TELEMETRY has no effect if the caller imported onnxruntime before rukopys.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it keeps a plan per input shape, and shapes vary
        options.enable_cpu_mem_arena = False  # it never returns what the largest page needed
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{path}: missing or damaged") from error
        self._inputs = [(node.name, node.type) for node in self._session.get_inputs()]

    def __call__(self, *inputs: AnyArray) -> list[FloatArray]:
        """An int8 detector takes its pixels as bytes, and any other export as floats."""
        feed = {
            name: array.astype("float32", copy=False) if input_type == "tensor(float)" else array
            for (name, input_type), array in zip(self._inputs, inputs, strict=True)
        }
        return self._session.run(None, feed)


def get_int8_path(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-int8")


def choose_onnx_path(model_directory: Path, name: str, prefers_int8: bool) -> Path:
    """Return the preferred export, or the other one if only that exists."""
    float_path = model_directory / f"{name}.onnx"
    int8_path = get_int8_path(float_path)
    preferred, other = (int8_path, float_path) if prefers_int8 else (float_path, int8_path)
    return other if other.exists() and not preferred.exists() else preferred
