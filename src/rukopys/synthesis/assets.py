"""The generator's inputs: fonts, pen tracks, text and real page layouts."""

import lzma
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from numpy.random import Generator

from rukopys.datasets.jsonl import read_dataset
from rukopys.datasets.labels import DICTATION_SOURCE, LabeledPage
from rukopys.errors import DatasetError
from rukopys.files import parse_json, read_text
from rukopys.models.language_packs import list_language_packs
from rukopys.models.manifest import BUNDLED_MODEL
from rukopys.synthesis.drawing import GlyphRenderer
from rukopys.synthesis.fonts import Font, FontRenderer
from rukopys.synthesis.glyphs import GlyphSet, load_recorded_glyphs
from rukopys.synthesis.pen import PenRenderer, has_templates
from rukopys.text.script_profile import UKRAINIAN, ScriptProfile

# Excluded from all training, so that they can stand for unseen writers.
HELD_OUT_FONT_FAMILIES = ("Bad Script", "Pacifico", "Pangolin")
HELD_OUT_WRITERS = {"3", "7"}
HELD_OUT_SOURCES = {"peraire"}
MODERN_CORPORA = ("ua-gec", "laws", "uk-")  # prefixes of file names in `text`

_SUBDIRECTORIES = ("fonts", "pen-strokes", "text", "corpora", "rukopys-labels", "strips")
_PRINT_STYLES = {"printed", "typewriter"}
_FORMULA_CORPUS = "formulas-latex"


@dataclass
class SynthesisAssets:
    """A materials directory, as docs/training.md describes it. Every part is optional.

    is_held_out: offer only the handwriting that training never sees.
    fallback_layouts: used if the directory has no labels.
    excluded_page_names: pages that must contribute neither their layout nor their text.
    script: selects the fonts and the text. Layouts keep their text only for Ukrainian.
    """

    directory: Path | None = None
    is_held_out: bool = False
    fallback_layouts: Sequence[LabeledPage] = ()
    excluded_page_names: Collection[str] = ()
    script: ScriptProfile = UKRAINIAN

    def __post_init__(self) -> None:
        if self.directory and not any(map(self.find_files, _SUBDIRECTORIES)):
            names = ", ".join(_SUBDIRECTORIES)
            raise DatasetError(f"{self.directory}: holds none of {names} for the generator")

    @classmethod
    def for_language(cls, directory: Path, language: str) -> "SynthesisAssets":
        """The profile of a language that has no bundled pack is inferred from its corpora."""
        if pack := list_language_packs(BUNDLED_MODEL).get(language):
            return cls(directory, script=pack.profile)
        corpora = cls(directory, script=ScriptProfile(language, "")).read_prose().values()
        if not (text := " ".join(" ".join(paragraphs) for paragraphs in corpora)):
            raise DatasetError(f"{directory}: has no text in corpora/{language}-*.txt")
        assets = cls(directory, script=ScriptProfile.infer(language, text))
        assets.check_letters()
        return assets

    def check_letters(self) -> None:
        if not (self.has_pen or self.fonts):
            raise DatasetError(f"{self.directory}: no font has the letters {self.script.letters}")

    @cached_property
    def fonts(self) -> list[Font]:
        return [
            font
            for font in self._load_fonts()
            if font.can_write(self.script.letters)
            if font.family.startswith(HELD_OUT_FONT_FAMILIES) == self.is_held_out
            or font.style in _PRINT_STYLES
        ]

    @property
    def is_ukrainian(self) -> bool:
        return self.script.language == UKRAINIAN.language

    @cached_property
    def has_pen(self) -> bool:
        """Whether the stroke templates cover the script."""
        return has_templates(self.script.letters + self.script.letters.upper())

    @property
    def has_print_font(self) -> bool:
        return any(font.style in _PRINT_STYLES for font in self.fonts)

    @cached_property
    def recorded_glyphs(self) -> list[GlyphSet]:
        return [
            glyphs
            for path in self.find_files("pen-strokes/letters.jsonl")
            for (writer, _), glyphs in load_recorded_glyphs(path).items()
            if (writer in HELD_OUT_WRITERS) == self.is_held_out
        ]

    @cached_property
    def layouts(self) -> list[LabeledPage]:
        """Dictations keep their boxes and lose their text."""
        pages = [page for path in self.find_files("rukopys-labels") for page in read_dataset(path)]
        return [
            replace(page, labels=[replace(label, text="") for label in page.labels])
            if page.source == DICTATION_SOURCE or not self.is_ukrainian
            else page
            for page in pages or self.fallback_layouts
            if page.path.name not in self.excluded_page_names
        ]

    @property
    def prose_paths(self) -> dict[str, Path]:
        """The language's corpora, by file name without suffixes."""
        patterns = [f"corpora/{self.script.language}-*.txt*", *["text/*.txt*"] * self.is_ukrainian]
        paths = {
            path.name.split(".")[0]: path for each in patterns for path in self.find_files(each)
        }
        return {name: path for name, path in paths.items() if name != _FORMULA_CORPUS}

    def read_prose(self) -> dict[str, list[str]]:
        """Return the paragraphs of each corpus."""
        return {name: _read_lines(path) for name, path in self.prose_paths.items()}

    @cached_property
    def formulas(self) -> list[str]:
        paths = self.find_files(f"text/{_FORMULA_CORPUS}.txt*")
        return [formula for path in paths for formula in _read_lines(path)]

    def sample_renderer(self, rng: Generator, is_printed: bool = False) -> GlyphRenderer:
        fonts = [font for font in self.fonts if (font.style in _PRINT_STYLES) == is_printed]
        pen_probability = 0.86 if self.is_ukrainian else 0.55
        if self.has_pen and (not fonts or (not is_printed and rng.random() < pen_probability)):
            return PenRenderer(rng, self.recorded_glyphs)
        fonts = fonts or self.fonts
        if is_printed and rng.random() < 0.1:
            fonts = [font for font in self.fonts if font.style.startswith("italic")] or fonts
        return FontRenderer(rng, fonts[rng.integers(len(fonts))], is_printed)

    def find_files(self, pattern: str) -> list[Path]:
        return sorted(self.directory.glob(pattern)) if self.directory else []

    def _load_fonts(self) -> list[Font]:
        """A subdirectory's name is its fonts' style, unless `fonts.json` lists files in it."""
        fonts, indexed_names, letters = [], set(), self.script.letters
        for index_path in self.find_files("fonts/fonts.json"):
            for row in parse_json(read_text(index_path), str(index_path)):
                missing = row["missing_letters"] + row["missing_other"]
                fonts.append(Font(index_path.parent / row["file"], row["style"], letters, missing))
                indexed_names.add(Path(row["file"]).parts[0])
        for directory in self.find_files("fonts"):
            for path in sorted(directory.rglob("*")):
                style = path.relative_to(directory).parts[0]
                if path.suffix.lower() in (".ttf", ".otf") and style not in indexed_names:
                    fonts.append(Font(path, style, letters))
        return fonts


def _read_lines(path: Path) -> list[str]:
    if path.suffix != ".xz":
        return read_text(path).splitlines()
    with lzma.open(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()
