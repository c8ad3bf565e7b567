"""Building networks from manifests, and reading and writing their weights."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from rukopys.errors import ModelError
from rukopys.files import JsonObject, write_file
from rukopys.models.architectures.aru_net import AruNet, AruNetConfig
from rukopys.models.architectures.conformer import Conformer, ConformerConfig
from rukopys.models.architectures.crnn import Crnn, CrnnConfig
from rukopys.models.architectures.lstm import LstmConfig, LstmLanguageModel
from rukopys.models.architectures.order import OrderConfig, OrderNetwork
from rukopys.models.manifest import Manifest

_ARCHITECTURES: dict[str, tuple[type[nn.Module], Any]] = {
    "aru-net": (AruNet, AruNetConfig),
    "conformer": (Conformer, ConformerConfig),
    "crnn": (Crnn, CrnnConfig),
    "order": (OrderNetwork, OrderConfig),
    "lstm": (LstmLanguageModel, LstmConfig),
}
# Tensor keys are part of the file format. These module attributes are stored under other names.
_STORED_NAMES = {
    "coarse_projection": "narrow",
    "cross_output": "merge_ink",
    "cross_query": "ask",
    "domain_embedding": "foreign",
    "frontend": "front",
    "fusion": "mix",
    "input_projection": "project",
    "localization": "look",
    "memory_projection": "encode_ink",
    "output_projection": "merge",
    "self_output": "merge_text",
    "upsamplings": "merges",
}


def build_network(manifest: Manifest) -> nn.Module:
    """Build the network with random weights."""
    network_class, config_class = _ARCHITECTURES[manifest.architecture]
    return network_class(config_class(**manifest.config))


def get_network_config(network: nn.Module) -> JsonObject:
    """Return every field, including the defaults that a preset's manifest omits."""
    return asdict(network.config)  # type: ignore[call-overload]


def load_network(model_directory: Path, component: str) -> nn.Module:
    manifest = Manifest.read(model_directory, component)
    path = model_directory / f"{component}.safetensors"
    try:
        network = build_network(manifest)
        load_stored_state(network, safetensors.torch.load_file(path))
    except (OSError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        message = f"{path}: missing, damaged, or not what {component}.json describes"
        raise ModelError(message) from error
    return network.eval()


def save_network(network: nn.Module, path: Path) -> None:
    """Store matrices in half precision, and round `network` in place to match its file."""
    state = {
        key: (tensor.half() if tensor.ndim > 1 else tensor).contiguous()
        for key, tensor in get_stored_state(network).items()
    }
    load_stored_state(network, state)
    write_file(path, safetensors.torch.save(state))


def get_stored_state(network: nn.Module) -> dict[str, Tensor]:
    """Return the state dict under the keys that files use."""
    return {_get_stored_key(key): tensor for key, tensor in network.state_dict().items()}


def load_stored_state(network: nn.Module, state: Mapping[str, Tensor]) -> None:
    attribute_keys = {_get_stored_key(key): key for key in network.state_dict()}
    network.load_state_dict({attribute_keys[key]: tensor for key, tensor in state.items()})


def _get_stored_key(key: str) -> str:
    return ".".join(_STORED_NAMES.get(name, name) for name in key.split("."))
