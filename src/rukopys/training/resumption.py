"""Identifying a run, so that a checkpoint resumes only with the same data, model and options."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, product

from rukopys.datasets.labels import Label
from rukopys.files import JsonObject
from rukopys.models.manifest import BUNDLED_MODEL, Manifest
from rukopys.options import AUTO_LANGUAGE
from rukopys.text.script_profile import UKRAINIAN
from rukopys.training.config import TrainingConfig
from rukopys.training.context import TrainingContext

logger = logging.getLogger(__name__)


def compute_run_id(
    context: TrainingContext, manifests: Sequence[Manifest], config: TrainingConfig
) -> str:
    """Return 8 hexadecimal digits.

    The hashed text is part of the checkpoint format, and must not change. It has no paths,
    because Kaggle mounts the same files at a different path each time.
    """
    manifest_list = ", ".join(_format_record("Card", each.to_dict()) for each in manifests)
    sources = context.materials_directory is None, len(context.foreign_pages)
    header = f"([{manifest_list}], {sources!r}, {config.learning_rate!r}, {config.seed!r})"
    if context.resolved_language != UKRAINIAN.language or context.distills:
        header += repr((context.resolved_language, context.distills))
    digest = hashlib.sha256(header.encode())
    for page in chain(*context.unfiltered_splits.to_dict().values()):
        digest.update(f"[{', '.join(map(_format_label, page.labels))}]".encode())
    return digest.hexdigest()[:8]


def find_resumable_context(
    context: TrainingContext, name_prefix: str, get_run_id: Callable[[TrainingContext], str]
) -> TrainingContext:
    """Return the variant of `context` that began a checkpoint named `name_prefix`*, if any did."""
    paths = sorted(context.checkpoint_directory.glob(f"{name_prefix}*"))
    if not paths:
        return context
    run_ids = {path.stem.rpartition("-")[2] for path in paths}
    split_options = {context.has_format_1_split, True}
    manifest_options = {False, context.start_directory == BUNDLED_MODEL}
    languages = [context.language, *[UKRAINIAN.language] * (context.language == AUTO_LANGUAGE)]
    for split, manifests, language in sorted(product(split_options, manifest_options, languages)):
        candidate = replace(
            context, has_format_1_split=split, has_format_1_manifests=manifests, language=language
        )
        if get_run_id(candidate) in run_ids:
            return candidate
    logger.warning("%s: began with other data or options, so it is kept but not resumed", paths[0])
    return context


def _format_label(label: Label) -> str:
    fields = {
        "bbox": label.bbox,
        "type": label.type,
        "text": label.text,
        "language": label.language,
        "legibility": label.legibility,
        "baseline": label.baseline,
    }
    return _format_record("Label", fields)


def _format_record(name: str, fields: JsonObject) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in fields.items())})"
