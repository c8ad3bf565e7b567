"""GNHK: English notes, with a JSON list of word polygons beside each photo."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from rukopys.datasets.labels import Label, LabeledPage
from rukopys.errors import DatasetError, MalformedFileError
from rukopys.files import JsonObject, parse_json, read_text
from rukopys.geometry.boxes import compute_bounding_box
from rukopys.imaging.loading import IMAGE_SUFFIXES

_PLACEHOLDERS = ("%math%", "%SC%", "%NA%")  # for a formula, a scribble and an illegible word


def read_gnhk(directory: Path) -> list[LabeledPage]:
    """Join words into lines. Subdirectories whose name starts with `test` are left out."""
    paths = [
        path
        for path in sorted(directory.rglob("[!.]*"))
        if not any(part.lower().startswith("test") for part in path.relative_to(directory).parts)
    ]
    label_paths = {path.with_suffix(""): path for path in paths if path.suffix.lower() == ".json"}
    pages = [
        LabeledPage(path, None, "gnhk", _read_lines(label_path), None, str(label_path), 1, True)
        for path in paths
        if path.suffix.lower() in IMAGE_SUFFIXES
        and (label_path := label_paths.get(path.with_suffix("")))
    ]
    if not pages:
        raise DatasetError(f"{directory}: no photo has a JSON file of the same name beside it")
    return pages


def _read_lines(path: Path) -> list[Label]:
    words_by_line = defaultdict(list)
    try:
        for word in parse_json(read_text(path), str(path)):
            words_by_line[word["line_idx"]].append(word)
        return list(map(_join_words, words_by_line.values()))
    except (KeyError, TypeError, ValueError) as error:
        message = "expected a list of words with text, polygon, line_idx and type"
        raise MalformedFileError(f"{path}: {message}") from error


def _join_words(words: list[JsonObject]) -> Label:
    corners = np.asarray_chkfinite(
        [[[word["polygon"][f"{axis}{i}"] for axis in "xy"] for i in range(4)] for word in words],
        float,
    )
    texts = (words[index]["text"] for index in corners[..., 0].mean(axis=1).argsort().tolist())
    text = " ".join("[illegible]" if text in _PLACEHOLDERS else text for text in texts)
    line_type = "printed" if all(word["type"] == "P" for word in words) else "handwritten"
    return Label(tuple(compute_bounding_box(corners).tolist()), line_type, text, "en")
