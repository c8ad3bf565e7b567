"""Choosing a device and its backend. A device is `onnx`, or a torch device such as `cuda`."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from rukopys.models.backends.network import Network
from rukopys.models.backends.onnx_backend import OnnxNetwork, choose_onnx_path

# Starting torch and CUDA takes about 12 s, and a GPU saves a core about 0.25 s a page.
_MIN_GPU_PAGES_PER_WORKER = 50


def choose_device(device: str | None, pages_per_worker: float = 1) -> str:
    """Return `device`, or by default the faster one for a job of this size.

    torch is slow to import, so it is asked for a GPU only if the NVIDIA driver is installed.
    """
    if device:
        return device
    cpu_device = choose_cpu_device()
    is_gpu_faster = cpu_device != "onnx" or pages_per_worker >= _MIN_GPU_PAGES_PER_WORKER
    if is_gpu_faster and shutil.which("nvidia-smi") and find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            return "cuda"
    return cpu_device


def choose_cpu_device() -> str:
    return "onnx" if find_spec("onnxruntime") else "cpu"


def expand_device(device: str) -> list[str]:
    """Expand plain `cuda` to every GPU."""
    if device != "cuda":
        return [device]
    import torch

    return [f"cuda:{index}" for index in range(torch.cuda.device_count())] or [device]


def get_weights_path(
    model_directory: Path, component: str, device: str, prefers_int8: bool
) -> Path:
    """Return the file that `open_network` would read."""
    if device == "onnx":
        return choose_onnx_path(model_directory, component, prefers_int8)
    return model_directory / f"{component}.safetensors"


def open_network(
    model_directory: Path,
    component: str,
    device: str,
    prefers_int8: bool = False,
    submodule: str = "",
) -> Network:
    """`submodule` names an attribute of the component's network, which has its own export."""
    if device == "onnx":
        name = f"{component}-{submodule}" if submodule else component
        return OnnxNetwork(choose_onnx_path(model_directory, name, prefers_int8))
    from rukopys.models.backends.torch_backend import TorchNetwork

    return TorchNetwork.load(model_directory, component, device, submodule)
