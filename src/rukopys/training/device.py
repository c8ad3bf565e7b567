"""Where training runs and in what precision, in one process or under `torchrun`."""

import os
import time
from dataclasses import dataclass

import torch
from torch import distributed

from rukopys.concurrency import count_usable_cores

_MAX_LOADER_WORKERS = 16


@dataclass(frozen=True)
class DeviceContext:
    device: torch.device
    dtype: torch.dtype
    rank: int
    world_size: int

    @classmethod
    def detect(cls) -> "DeviceContext":
        if torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(device)
            torch.backends.cuda.enable_cudnn_sdp(False)  # it plans again for each input shape
            has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
            dtype = torch.bfloat16 if has_bf16 else torch.float16
        else:
            device = torch.device("cpu")
            torch.set_flush_denormal(True)  # denormal gradients are many times slower
            dtype = min(torch.float32, torch.bfloat16, key=_time_convolution)
        if "RANK" not in os.environ:
            return cls(device, dtype, 0, 1)
        if not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        return cls(device, dtype, distributed.get_rank(), distributed.get_world_size())

    def autocast(self) -> torch.autocast:
        is_enabled = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if is_enabled else None, is_enabled)

    def broadcast_value(self, value: float) -> float:
        """Return rank 0's `value`. Ranks must agree on when to stop, or some would deadlock."""
        if self.world_size == 1:
            return value
        tensor = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(tensor, 0)
        return tensor.item()


def count_loader_workers(requested_count: int | None) -> int:
    """By default, the cores that a GPU leaves idle. Without a GPU, torch uses them all."""
    if requested_count is not None or not torch.cuda.is_available():
        return requested_count or 0
    local_world_size = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(0, min(_MAX_LOADER_WORKERS, count_usable_cores() // local_world_size - 1))


def is_main_process() -> bool:
    """Only rank 0 writes files."""
    return os.environ.get("RANK", "0") == "0"


def synchronize_processes() -> None:
    if distributed.is_initialized():
        distributed.barrier()


def _time_convolution(dtype: torch.dtype) -> float:
    """Return seconds. bf16 is twice as fast as fp32 on some CPUs, and much slower on others."""
    image = torch.ones(4, 64, 16, 64, dtype=dtype).to(memory_format=torch.channels_last)
    kernel = torch.ones(64, 64, 3, 3, dtype=dtype)
    durations = []
    for _ in range(6):
        start_time = time.perf_counter()
        torch.conv2d(image, kernel)
        durations.append(time.perf_counter() - start_time)
    return min(durations)
