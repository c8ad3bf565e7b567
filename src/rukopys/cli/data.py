"""The commands that prepare and clean a dataset."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

from typer import Option

from rukopys.cli.console import limit_library_threads
from rukopys.cli.options import (
    DEFAULT_CACHE,
    DEFAULT_DATASET,
    DEFAULT_DECISIONS,
    CacheOption,
    DataOption,
    ModelOption,
    get_single_model,
)
from rukopys.errors import OptionError
from rukopys.options import PresetName, parse_language


def prepare_data(
    data: Annotated[
        Path | None,
        Option(help=f"A dataset to use. Default: download RUKOPYS to {DEFAULT_DATASET}."),
    ] = None,
    revision: Annotated[str | None, Option(help="A revision other than the pinned one.")] = None,
    silver: Annotated[bool, Option(help="Download the model-labeled pages too.")] = True,
    fetch_materials: Annotated[
        Path | None,
        Option(help="Also download fonts and text for the generator to this directory."),
    ] = None,
    materials: Annotated[
        Path | None, Option(help="The materials directory for the next four options.")
    ] = None,
    cyrillic: Annotated[Path | None, Option(help="Add the Cyrillic Handwriting Dataset.")] = None,
    gnhk: Annotated[Path | None, Option(help="Add GNHK's English notes.")] = None,
    crohme: Annotated[Path | None, Option(help="Add CROHME's formulas.")] = None,
    generate: Annotated[
        int | None, Option(min=2, help="Generate this many pages as the dataset --data.")
    ] = None,
    language: Annotated[str, Option(help="The dataset's language.")] = "uk",
    folds: Annotated[int | None, Option(min=2, help="Also divide it into this many folds.")] = None,
    preset: Annotated[
        PresetName, Option(help="The preset whose sizes are cached.")
    ] = PresetName.COMPACT,
    cache: CacheOption = DEFAULT_CACHE,
) -> None:
    """Download a dataset or use a local one; validate it, split it and extract its lines."""
    limit_library_threads()
    from rukopys.datasets import downloads
    from rukopys.training.context import TrainingContext
    from rukopys.training.preparation import prepare_caches

    if fetch_materials:
        downloads.download_synthesis_assets(fetch_materials)
    materials, language = materials or fetch_materials, parse_language(language)
    sources = {"cyrillic": cyrillic, "gnhk": gnhk, "crohme": crohme}
    if any(sources.values()) or generate:
        if not materials:
            raise OptionError("name a materials directory with --materials")
        _convert_sources(sources, materials)
        if generate:
            _generate_dataset(data, materials, language, generate)
        if data is None:
            return
    if data is None:
        data = DEFAULT_DATASET
        downloads.download_dataset(data, revision or downloads.DEFAULT_REVISION, silver)
    context = TrainingContext(data, Path(), preset=preset, cache_directory=cache, language=language)
    for name, (pages, line_count) in prepare_caches(context).items():
        counts = Counter(page.source for page in pages)
        summary = ", ".join(f"{count} {source}" for source, count in counts.items())
        print(f"{name}: {len(pages)} pages ({summary}), {line_count} usable lines")
    print(f"The split is listed in {cache / 'split.csv'}. Train with --data {data}")
    if folds:
        from rukopys.datasets.folds import Folds

        created = Folds.create(data, cache, folds)
        sizes = [count for _, count in sorted(Counter(created.numbers.values()).items())]
        print(f"Folds of {sizes} images are listed in {created.path}. Train each with --fold N")


def _convert_sources(sources: dict[str, Path | None], materials: Path) -> None:
    from rukopys.training.data import conversion

    converters = {
        "cyrillic": conversion.convert_cyrillic_words,
        "gnhk": conversion.convert_gnhk,
        "crohme": conversion.convert_crohme,
    }
    for name, source in sources.items():
        if source:
            print(f"{source}: {converters[name](source, materials)} lines are now in {materials}")


def _generate_dataset(data: Path | None, materials: Path, language: str, page_count: int) -> None:
    from rukopys.synthesis.assets import SynthesisAssets
    from rukopys.synthesis.dataset_writer import write_generated_dataset

    if data is None or (data / "train").exists() or (data / "val").exists():
        raise OptionError("--generate writes a new dataset: name an unused directory with --data")
    write_generated_dataset(data, SynthesisAssets.for_language(materials, language), page_count)


def clean_data(
    data: DataOption = DEFAULT_DATASET,
    output: Annotated[
        Path, Option(help="A directory for the lists and the review page.")
    ] = DEFAULT_DECISIONS.parent,
    model: ModelOption = None,
    fold_models: Annotated[
        Path | None, Option(help="Read each page with its fold's model in this directory.")
    ] = None,
    cache: CacheOption = DEFAULT_CACHE,
    silver: Annotated[bool, Option(help="Check the model-labeled pages too.")] = False,
    shown: Annotated[int, Option(min=1, help="How many lines the review page shows.")] = 1000,
    merge: Annotated[
        Path | None, Option(help="Only add the decisions that the review page saved to this file.")
    ] = None,
) -> None:
    """List the suspect labels, and write a page to review them in."""
    limit_library_threads()
    from rukopys.datasets.decisions import read_decisions, write_decisions

    decisions_path = output / DEFAULT_DECISIONS.name
    decisions = read_decisions(decisions_path) if decisions_path.exists() else {}
    if merge:
        decisions |= read_decisions(merge)
        write_decisions(decisions_path, decisions)
        print(f"{decisions_path} now holds {len(decisions)} decisions")
        return
    from rukopys.datasets.folds import Folds, get_fold_model
    from rukopys.datasets.labels import LabeledPage
    from rukopys.datasets.splits import DatasetSplits
    from rukopys.evaluation.audit_report import write_audit_report
    from rukopys.evaluation.label_audit import REASONS
    from rukopys.models.manifest import resolve_model_directory

    splits = DatasetSplits.read_as_stored(data) if fold_models else DatasetSplits.read(data)
    pages_by_model: dict[Path | None, list[LabeledPage]] = defaultdict(list)
    folds, default_model = fold_models and Folds.read(data, cache), get_single_model(model)
    for page in splits.gold:
        fold_model = fold_models and folds and get_fold_model(fold_models, folds.get_number(page))
        pages_by_model[fold_model or default_model].append(page)
    if silver:
        pages_by_model[default_model] += splits.silver
    for each in pages_by_model:
        resolve_model_directory(each)  # raises now if a fold's model is missing
    jobs = [(each, page) for each, pages in pages_by_model.items() for page in pages]
    ranked = write_audit_report(jobs, decisions, output, shown)
    for reason, description in REASONS.items():
        print(f"{ranked['reasons'].str.contains(reason).sum():6} of {len(ranked)}: {description}")
    print(f"Open {output / 'review.html'}")
