"""Writing a trained component into the output model directory."""

import csv
import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import nn

from rukopys.files import JsonObject, write_file
from rukopys.models.architectures.storage import get_network_config, save_network
from rukopys.models.language_packs import (
    PROFILE_NAME,
    copy_language_pack,
    copy_language_packs,
    write_profile,
)
from rukopys.models.manifest import (
    BUNDLED_MODEL,
    COMPANION_RECOGNIZERS,
    COMPONENTS,
    Manifest,
    copy_component,
    has_component,
    list_model_files,
)
from rukopys.training.context import TrainingContext
from rukopys.training.device import is_main_process


def save_component(
    context: TrainingContext,
    component: str,
    manifest: Manifest,
    new_runs: list[JsonObject],
    network: nn.Module,
    export_network: Callable[[Path], None],
) -> None:
    """`export_network` gets the path of the ONNX file to write."""
    if not is_main_process():
        return
    prepare_output(context)
    directory = context.get_output_directory(component)
    if component == "recognizer":  # every quality must use what was just trained
        for path in reversed(list_model_files(directory, COMPANION_RECOGNIZERS)):
            path.unlink()
    save_network(network, directory / f"{component}.safetensors")
    export_network(directory / f"{component}.onnx")
    manifest = replace(manifest, config=get_network_config(network))
    write_manifest(directory, component, manifest, new_runs)


def prepare_output(context: TrainingContext) -> None:
    """Copy what the output lacks from the starting model, so that it is a complete model."""
    output, start = context.output_directory, context.start_directory
    for component in COMPONENTS:
        if not has_component(output, component):
            copy_component(start or BUNDLED_MODEL, output, component)
    if start:
        copy_language_packs(start, output)
    if (pack_directory := context.get_output_directory("language")) != output:
        if context.start_pack and not (pack_directory / PROFILE_NAME).exists():
            copy_language_pack(context.start_pack, output)
        if not has_component(pack_directory, "decoding"):
            copy_component(output, pack_directory, "decoding")
        write_profile(pack_directory, context.script)


def write_manifest(
    directory: Path, component: str, manifest: Manifest, new_runs: list[JsonObject]
) -> None:
    """Also write the training curves as CSV."""
    runs = manifest.training_runs + new_runs
    replace(manifest, training_runs=runs).write(directory, component)
    points = [
        {"run": run_number, **point}
        for run_number, run in enumerate(runs, start=1)
        for point in run.get("curve", ())
    ]
    if points:
        buffer = io.StringIO()
        writer = csv.DictWriter(buffer, ["run", "step", "error", "loss"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(points)
        write_file(directory / f"{component}-curves.csv", buffer.getvalue())


def remove_empty_checkpoint_directory(context: TrainingContext) -> None:
    with suppress(OSError):  # it may hold another run's checkpoints
        context.checkpoint_directory.rmdir()
