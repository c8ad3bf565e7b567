"""torch, for GPUs and for machines without ONNX Runtime."""

from pathlib import Path

import torch
from torch import nn

from rukopys.arrays import AnyArray, FloatArray
from rukopys.errors import DeviceError
from rukopys.models.architectures.conformer import Conformer
from rukopys.models.architectures.padded_batch import PaddedBatchConformer
from rukopys.models.architectures.storage import load_network


class TorchNetwork:
    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._device = next(module.parameters()).device
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans again for each input shape

    @classmethod
    def load(
        cls, model_directory: Path, component: str, device: str, submodule: str = ""
    ) -> "TorchNetwork":
        module = load_network(model_directory, component).get_submodule(submodule)
        if isinstance(module, Conformer) and device.startswith("cuda"):
            module = PaddedBatchConformer(module)
        try:
            return cls(module.to(device))
        except (AssertionError, RuntimeError) as error:
            raise DeviceError(f"device {device}: {str(error).splitlines()[0]}") from error

    @property
    def is_multithreaded(self) -> bool:
        return self._device.type == "cpu" and torch.get_num_threads() > 1

    @property
    def masks_padding(self) -> bool:
        return isinstance(self._module, PaddedBatchConformer)

    def __call__(self, *inputs: AnyArray) -> list[FloatArray]:
        tensors = (torch.as_tensor(array, device=self._device) for array in inputs)
        is_gpu = self._device.type == "cuda"
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=is_gpu):
            outputs = self._module(*tensors)
        return [output.float().cpu().numpy() for output in outputs]
