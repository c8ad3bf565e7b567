"""The inputs of a training run: its data, its starting model and its output directory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rukopys.datasets.decisions import apply_decisions, read_decisions
from rukopys.datasets.folds import Folds
from rukopys.datasets.labels import LINE_IMAGE_SOURCE, LabeledPage
from rukopys.datasets.splits import DatasetSplits
from rukopys.datasets.validation import read_validated_split
from rukopys.errors import OptionError
from rukopys.models.language_packs import (
    LanguagePack,
    get_pack_directory,
    list_available_packs,
    select_language_packs,
)
from rukopys.models.manifest import (
    BUNDLED_MODEL,
    COMPANION_RECOGNIZERS,
    LARGE_RECOGNIZER,
    ORDER_MODEL,
    Manifest,
    choose_recognizer,
    has_component,
    resolve_model_directory,
)
from rukopys.options import AUTO_LANGUAGE, PresetName
from rukopys.synthesis.assets import HELD_OUT_SOURCES, SynthesisAssets
from rukopys.text.script_profile import UKRAINIAN, ScriptProfile
from rukopys.training.data.corpus import Corpus, collect_corpora, identify_label_language
from rukopys.training.data.line_cache import LineCache
from rukopys.training.data.line_extraction import LineExtractor
from rukopys.training.data.page_cache import PageCache
from rukopys.training.format_1 import FORMAT_1_MANIFEST_DIRECTORY, regroup_as_format_1
from rukopys.training.presets import PRESETS


@dataclass(frozen=True)
class TrainingContext:
    """Data is loaded on first access.

    start_directory: the model to fine-tune. Without it, `preset` starts from random weights.
    overrides: changes to the preset, such as ("recognizer.width", 128).
    starts_from_large: fine-tune the starting model's large recognizer, if it has one.
    distills: fine-tune all of the starting model's recognizers, with the large one as the teacher.
    language: whose pack gets the recognizer and the language model; `auto` goes by the labels.
    fold: the fold to validate on, of those listed in the cache directory.
    silver_directory: model-labeled pages to use in place of the dataset's.
    has_format_1_split, has_format_1_manifests: set to resume a run of release 0.1.0.
    """

    data_directory: Path
    output_directory: Path
    start_directory: Path | None = None
    preset: PresetName = PresetName.COMPACT
    materials_directory: Path | None = None
    foreign_directory: Path | None = None
    decisions_path: Path | None = None
    cache_directory: Path = Path("data/cache")
    overrides: tuple[tuple[str, Any], ...] = ()
    starts_from_large: bool = False
    distills: bool = False
    language: str = UKRAINIAN.language
    fold: int | None = None
    silver_directory: Path | None = None
    has_format_1_split: bool = False
    has_format_1_manifests: bool = False

    @property
    def checkpoint_directory(self) -> Path:
        return self.output_directory / "checkpoints"

    @cached_property
    def unfiltered_splits(self) -> DatasetSplits:
        """The splits that identify the run: with decisions applied, and with dictation leaks."""
        splits = DatasetSplits.read_as_stored(self.data_directory)
        if self.silver_directory:
            splits = replace(splits, silver=read_validated_split(self.silver_directory))
        if self.fold:
            folds = Folds.read(self.data_directory, self.cache_directory)
            splits = folds.hold_out_fold(splits, self.fold)
        splits = regroup_as_format_1(splits) if self.has_format_1_split else splits
        splits = splits.hold_out_validation()
        decisions = read_decisions(self.decisions_path) if self.decisions_path else {}
        gold = [apply_decisions(page, decisions) for page in splits.gold]
        silver = [apply_decisions(page, decisions) for page in splits.silver]
        return DatasetSplits(gold, splits.validation, silver)

    @cached_property
    def splits(self) -> DatasetSplits:
        return self.unfiltered_splits.remove_dictation_leaks()

    @cached_property
    def assets(self) -> SynthesisAssets | None:
        if not self.materials_directory:
            return None
        assets = SynthesisAssets(
            self.materials_directory,
            fallback_layouts=self.splits.gold,
            excluded_page_names={page.path.name for page in self.splits.validation},
            script=self.script,
        )
        assets.check_letters()
        return assets

    @cached_property
    def start_pack(self) -> LanguagePack | None:
        return list_available_packs(self.start_directory or BUNDLED_MODEL).get(
            self.resolved_language
        )

    @cached_property
    def resolved_language(self) -> str:
        """A model from random weights has no packs to choose among."""
        if self.language != AUTO_LANGUAGE:
            return self.language
        if not self.start_directory:
            return UKRAINIAN.language
        packs = select_language_packs(resolve_model_directory(self.start_directory), AUTO_LANGUAGE)
        return identify_label_language(self.splits.gold, packs)

    @cached_property
    def script(self) -> ScriptProfile:
        """A new language's profile is inferred from its labels and corpora."""
        if self.start_pack:
            return self.start_pack.profile
        labels = (label for page in self.splits.gold for label in page.labels)
        text = " ".join(label.text for label in labels if label.type in ("handwritten", "printed"))
        if self.materials_directory:
            assets = SynthesisAssets(
                self.materials_directory, script=ScriptProfile(self.resolved_language, "")
            )
            text += " ".join(" ".join(paragraphs) for paragraphs in assets.read_prose().values())
        return ScriptProfile.infer(self.resolved_language, text)

    @cached_property
    def foreign_pages(self) -> list[LabeledPage]:
        pages = read_validated_split(self.foreign_directory) if self.foreign_directory else []
        return [page for page in pages if page.source not in HELD_OUT_SOURCES]

    @cached_property
    def corpora(self) -> list[Corpus]:
        return collect_corpora(self.splits, self.assets, self.script)

    def validate_inputs(self) -> None:
        """Raise now what would otherwise be found after minutes of work."""
        if self.output_directory.exists() and not self.output_directory.is_dir():
            raise OptionError(f"{self.output_directory}: not a directory")
        _ = self.splits, self.assets, self.foreign_pages

    def load_line_cache(
        self,
        pages: Sequence[LabeledPage],
        crop_height: int,
        is_foreign: bool = False,
        is_detected: bool = False,
    ) -> LineCache:
        """Lines are stored at about twice the crop's scale, for augmentation to keep detail.

        `is_detected` takes their centerlines from the bundled detector, and not from their boxes.
        """
        max_x_height = min(max(crop_height // 2, 20), 36)
        script = list_available_packs(BUNDLED_MODEL)["en"].profile if is_foreign else self.script
        if is_detected:
            pages = [page for page in pages if page.source != LINE_IMAGE_SOURCE]
        extractor = LineExtractor(max_x_height, script, is_foreign, is_detected)
        return LineCache.load_or_build(pages, self.cache_directory, extractor)

    def load_page_cache(self, pages: Sequence[LabeledPage], side: int) -> PageCache:
        whole_pages = [page for page in pages if page.source != LINE_IMAGE_SOURCE]
        return PageCache.load_or_build(whole_pages, self.cache_directory, side)

    def get_output_directory(self, component: str) -> Path:
        """All languages share the detector and the reading order."""
        if component in ("detector", ORDER_MODEL):
            return self.output_directory
        return get_pack_directory(self.output_directory, self.resolved_language)

    def get_start_directory(self, component: str) -> Path:
        """Return where `component` is copied from, or fine-tuned from."""
        if component == "detector" or not self.start_pack:
            return resolve_model_directory(self.start_directory)
        if component.startswith("recognizer"):
            return resolve_model_directory(self.start_pack.recognizer_directory)
        return self.start_pack.directory

    def get_start_component(self, component: str) -> str:
        """Return the name, in the starting model, of the component that `component` starts from."""
        if component == "recognizer" and self.start_directory and self.starts_from_large:
            return choose_recognizer(self.get_start_directory(component), LARGE_RECOGNIZER)
        return component

    def list_companion_recognizers(self) -> list[str]:
        """Return the recognizers that train beside the default one."""
        if not self.start_directory:
            return [name for name in COMPANION_RECOGNIZERS if name in PRESETS[self.preset]]
        directory = self.get_start_directory("recognizer")
        if self.distills and not has_component(directory, LARGE_RECOGNIZER):
            raise OptionError(f"{directory}: --distill needs a model with a large recognizer")
        names = COMPANION_RECOGNIZERS if self.distills else ()
        return [name for name in names if has_component(directory, name)]

    def get_start_manifest(self, component: str) -> Manifest:
        if self.has_format_1_manifests:
            return Manifest.read(FORMAT_1_MANIFEST_DIRECTORY, component)
        is_new_language_model = component == "language" and not self.start_pack
        if self.start_directory and not is_new_language_model:
            directory = self.get_start_directory(component)
            return Manifest.read(directory, self.get_start_component(component))
        manifest, prefix = PRESETS[self.preset][component], f"{component}."
        changes = {
            name.removeprefix(prefix): value
            for name, value in self.overrides
            if name.startswith(prefix)
        }
        return replace(manifest, config=manifest.config | changes)
