"""The normalized text that the language model is trained on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from rukopys.datasets.labels import DICTATION_SOURCE, GENERATED_SOURCE, LabeledPage
from rukopys.datasets.splits import DatasetSplits
from rukopys.datasets.strips import INDEX_NAME
from rukopys.decoding.ngram import TextScorer
from rukopys.document.regions import REGION_TYPES
from rukopys.files import read_json_lines
from rukopys.models.language_packs import LanguagePack
from rukopys.models.manifest import TRIGRAM_LANGUAGE_MODEL
from rukopys.sampling import subsample_evenly
from rukopys.synthesis.assets import MODERN_CORPORA, SynthesisAssets
from rukopys.synthesis.formulas import simplify_formula
from rukopys.text.normalization import normalize_text
from rukopys.text.script_profile import UKRAINIAN, ScriptProfile

_DEFAULT_LANGUAGE_PRIOR = 0.2  # nats per character
_PACKS_BY_LANGUAGE = {"en": "gnhk", "ru": "cyrillic-words"}


@dataclass(frozen=True)
class Corpus:
    """`weight` is its unnormalized weight in the mixture."""

    name: str
    text: str
    weight: float


def collect_corpora(
    splits: DatasetSplits, assets: SynthesisAssets | None, script: ScriptProfile
) -> list[Corpus]:
    """Return the non-empty corpora. Dictations are excluded, or the model would memorize them."""
    assets = assets or SynthesisAssets()
    labeled = _list_labeled_pages(splits, assets)
    if assets.prose_paths:  # generated pages only repeat the prose
        labeled = [page for page in labeled if page.source != GENERATED_SOURCE]
    prose = {
        name: " ".join(map(script.fold_text, lines)) for name, lines in assets.read_prose().items()
    }
    prefixes = *MODERN_CORPORA, f"{script.language}-"
    modern = [text for name, text in prose.items() if name.startswith(prefixes)]
    older = [text for name, text in prose.items() if not name.startswith(prefixes)]
    corpora = [
        Corpus("labels", join_label_texts(_exclude_dictations(labeled), script), 0.25),
        Corpus("silver labels", join_label_texts(_exclude_dictations(splits.silver), script), 0.2),
        Corpus("modern prose", _join_lines(modern), 0.5),
        Corpus("older prose", _join_lines(older), 0.25),
        Corpus("strips", _read_pack_text(assets, _PACKS_BY_LANGUAGE.get(script.language, "")), 0.2),
    ]
    return [corpus for corpus in corpora if corpus.text.strip()]


def collect_formula_corpora(splits: DatasetSplits, assets: SynthesisAssets | None) -> list[Corpus]:
    """Return the non-empty corpora of formulas."""
    assets = assets or SynthesisAssets()
    textbook = [normalize_text(simplify_formula(text), "formula") for text in assets.formulas]
    corpora = [
        Corpus(
            "labels",
            join_label_texts(_list_labeled_pages(splits, assets), UKRAINIAN, ["formula"]),
            0.6,
        ),
        Corpus("silver labels", join_label_texts(splits.silver, UKRAINIAN, ["formula"]), 0.3),
        Corpus("textbooks", _join_lines(text for text in textbook if "\\" not in text), 0.15),
        Corpus("CROHME", _read_pack_text(assets, "crohme"), 0.25),
    ]
    return [corpus for corpus in corpora if corpus.text.strip()]


def identify_label_language(pages: Sequence[LabeledPage], packs: Sequence[LanguagePack]) -> str:
    """Return the language whose trigram model fits the labels best. The first is the default."""

    def score_pack(pack: LanguagePack) -> float:
        text = join_label_texts(
            subsample_evenly(pages, 200), pack.profile, ["handwritten", "printed"]
        )
        log_probs = TextScorer.load(pack.directory, TRIGRAM_LANGUAGE_MODEL).score_characters(text)
        return float(log_probs.mean()) + _DEFAULT_LANGUAGE_PRIOR * (pack is packs[0])

    return (max(packs, key=score_pack) if len(packs) > 1 else packs[0]).profile.language


def join_label_texts(
    pages: Iterable[LabeledPage], script: ScriptProfile, types: Collection[str] = REGION_TYPES
) -> str:
    labels = (label for page in pages for label in page.labels if label.is_fully_legible)
    return _join_lines(
        script.fold_text(label.text, label.type) for label in labels if label.type in types
    )


def _read_pack_text(assets: SynthesisAssets, name: str) -> str:
    """Return the distinct texts of a strip pack, or "" if it is absent."""
    paths = assets.find_files(f"strips/{name}/{INDEX_NAME}") if name else []
    texts = dict.fromkeys(row[-1] for path in paths for _, row in read_json_lines(path))
    return _join_lines(text.translate(str.maketrans(assets.script.folding)) for text in texts)


def _list_labeled_pages(splits: DatasetSplits, assets: SynthesisAssets) -> list[LabeledPage]:
    gold_names = {page.path.name for page in splits.gold}
    return [page for page in assets.layouts if page.path.name not in gold_names] + splits.gold


def _exclude_dictations(pages: list[LabeledPage]) -> list[LabeledPage]:
    return [page for page in pages if page.source != DICTATION_SOURCE]


def _join_lines(texts: Iterable[str]) -> str:
    """Separate lines by a space, which the recognizer emits at both ends of each."""
    return " " + "".join(f"{text} " for text in texts if text).replace("\n", " ")
