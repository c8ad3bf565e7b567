"""Which sources the recognizer trains on, and in what proportions."""

from dataclasses import replace
from pathlib import Path

from rukopys.models.language_packs import list_available_packs
from rukopys.models.manifest import BUNDLED_MODEL
from rukopys.synthesis.assets import SynthesisAssets
from rukopys.synthesis.lines import LineGenerator
from rukopys.training.data.line_cache import StripCache
from rukopys.training.data.line_sources import (
    GeneratedLines,
    JoinedWords,
    StoredLines,
    WeightedSource,
)

LETTER_LOCATIONS_NAME = "edits.json"
WORD_PACK, LATIN_DOMAIN, LATIN_WEIGHT = "cyrillic-words", "latin", 0.06
_GENERATED_WEIGHT, _GENERATED_STRENGTH = 0.41, 0.65
_GENERATED_WEIGHTS_BY_LANGUAGE = {"en": 0.04, "ru": 0.025}
_QUOTATION_WEIGHT = 0.012  # of English without its embedding, as a Ukrainian page quotes it
_OWN_LANGUAGE_FACTOR = 5  # on the weight of real lines, where they are in the trained language
# For each pack of whole lines: its weight, its domain, and that domain's dropout.
_LINE_PACKS = {
    "latin": (0.045, LATIN_DOMAIN, 0.0),
    "gnhk": (0.075, LATIN_DOMAIN, 0.0),
    "crohme": (0.075, "crohme", 0.5),
}


def build_generated_sources(
    assets: SynthesisAssets, has_domains: bool, reuse_count: float
) -> list[WeightedSource]:
    """The first is in the language of `assets`. The others train its network's embeddings."""

    def build_source(assets: SynthesisAssets, weight: float) -> WeightedSource:
        lines = GeneratedLines(LineGenerator(assets), reuse_count)
        return WeightedSource(lines, weight, assets.script.domain, strength=_GENERATED_STRENGTH)

    sources = [build_source(assets, _GENERATED_WEIGHT)]
    if not (has_domains and assets.is_ukrainian):
        return sources
    packs = list_available_packs(BUNDLED_MODEL)
    for language, weight in _GENERATED_WEIGHTS_BY_LANGUAGE.items():
        script = packs[language].profile
        if (other_assets := replace(assets, script=script)).prose_paths:
            sources.append(build_source(other_assets, weight))
            if script.domain == LATIN_DOMAIN:
                unfolded = replace(script, folding={}, domain="")
                sources.append(build_source(replace(assets, script=unfolded), _QUOTATION_WEIGHT))
    return sources


def build_pack_sources(
    assets: SynthesisAssets, cache_directory: Path
) -> tuple[list[WeightedSource], int]:
    """Return sources for the known packs in `strips`, and their total number of strips.

    For another language than Ukrainian, only the packs of its domain are used.
    """
    sources, strip_count = [], 0
    for directory in assets.find_files("strips/*"):
        weight, domain, dropout = _LINE_PACKS.get(directory.name, (0.12, "russian", 0.0))
        is_known = directory.name in (*_LINE_PACKS, WORD_PACK)
        if not is_known or not (assets.is_ukrainian or domain == assets.script.domain):
            continue
        cache = StripCache.load_or_build(directory, cache_directory)
        strip_count += len(cache)
        weight *= 1 if assets.is_ukrainian else _OWN_LANGUAGE_FACTOR
        lines = JoinedWords(cache) if directory.name == WORD_PACK else StoredLines(cache)
        sources.append(WeightedSource(lines, weight, domain, dropout))
        if assets.is_ukrainian and (path := directory / LETTER_LOCATIONS_NAME).is_file():
            sources.append(WeightedSource(JoinedWords(cache, path), 0.28, "edited", 0.15))
    return sources, strip_count
