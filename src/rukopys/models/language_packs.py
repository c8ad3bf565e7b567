"""Language packs: the directories `languages/CODE` of a model.

A pack holds `profile.json`, a language model, `decoding.json`, and optionally its own recognizer.
Without one it uses the model's, with the domain embedding that its profile names. The model
directory itself is the pack for Ukrainian.
"""

from dataclasses import asdict, dataclass
from pathlib import Path

from rukopys.errors import ModelError, OptionError
from rukopys.files import read_versioned_json, write_versioned_json
from rukopys.models.manifest import (
    BUNDLED_MODEL,
    COMPONENTS,
    TRIGRAM_LANGUAGE_MODEL,
    copy_component,
    has_component,
    list_model_files,
)
from rukopys.options import AUTO_LANGUAGE, parse_language
from rukopys.text.script_profile import UKRAINIAN, ScriptProfile

LANGUAGES_DIRECTORY = "languages"
PROFILE_NAME = "profile.json"


@dataclass(frozen=True)
class LanguagePack:
    profile: ScriptProfile
    directory: Path
    model_directory: Path

    @property
    def recognizer_directory(self) -> Path:
        has_recognizer = has_component(self.directory, "recognizer")
        return self.directory if has_recognizer else self.model_directory

    @property
    def is_identifiable(self) -> bool:
        return has_component(self.directory, TRIGRAM_LANGUAGE_MODEL)


def get_pack_directory(model_directory: Path, language: str) -> Path:
    if language == UKRAINIAN.language:
        return model_directory
    return model_directory / LANGUAGES_DIRECTORY / language


def list_language_packs(model_directory: Path) -> dict[str, LanguagePack]:
    """Return the model's packs by language, Ukrainian first."""
    packs = {UKRAINIAN.language: LanguagePack(UKRAINIAN, model_directory, model_directory)}
    for path in sorted(model_directory.glob(f"{LANGUAGES_DIRECTORY}/*/{PROFILE_NAME}")):
        packs[path.parent.name] = LanguagePack(_read_profile(path), path.parent, model_directory)
    return packs


def list_available_packs(model_directory: Path) -> dict[str, LanguagePack]:
    """The bundled model supplies the languages that `model_directory` lacks."""
    return list_language_packs(BUNDLED_MODEL) | list_language_packs(model_directory)


def select_language_packs(model_directory: Path, language: str) -> list[LanguagePack]:
    """Return the pack of `language`; for `auto`, the model's own that can be told apart."""
    if (language := parse_language(language)) == AUTO_LANGUAGE:
        default, *others = list_language_packs(model_directory).values()
        others = [pack for pack in others if pack.is_identifiable]
        return [default, *others] if default.is_identifiable else [default]
    packs = list_available_packs(model_directory)
    if language not in packs:
        raise OptionError(f"unknown language {language!r}; choose from auto, {', '.join(packs)}")
    return [packs[language]]


def copy_model(source_model: Path, target_model: Path) -> None:
    """Replace the target's components and packs by those that the source has."""
    _, *packs = list_language_packs(source_model).values()
    for pack in packs:
        copy_language_pack(pack, target_model)
    for component in COMPONENTS:
        copy_component(source_model, target_model, component)


def copy_language_packs(source_model: Path, target_model: Path) -> None:
    """Copy the packs that `target_model` lacks."""
    existing = list_language_packs(target_model)
    for language, pack in list_language_packs(source_model).items():
        if language not in existing:
            copy_language_pack(pack, target_model)


def copy_language_pack(pack: LanguagePack, target_model: Path) -> None:
    directory = get_pack_directory(target_model, pack.profile.language)
    if (
        pack.recognizer_directory != pack.directory
    ):  # one that the target has would shadow the model's
        for path in reversed(list_model_files(directory, ["recognizer"])):
            path.unlink()
    for component in COMPONENTS:
        copy_component(pack.directory, directory, component)
    write_profile(directory, pack.profile)


def write_profile(pack_directory: Path, profile: ScriptProfile) -> None:
    fields = {key: value for key, value in asdict(profile).items() if key != "language"}
    write_versioned_json(pack_directory / PROFILE_NAME, fields)


def _read_profile(path: Path) -> ScriptProfile:
    try:
        profile = ScriptProfile(path.parent.name, **read_versioned_json(path))
        str.maketrans(profile.folding)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{path}: not a script profile: {error}") from error
    return profile
