"""Pairing a transcription file with its image, and never with another document's image."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from rukopys.errors import DatasetError
from rukopys.imaging.loading import IMAGE_SUFFIXES

# Words in a directory name that say which kind of file it holds, not which document.
_FILE_KIND_WORD = re.compile(
    r"(?:page|pagexml|alto|xml|gt|ground|truth|groundtruth|txt|text|label|line|annotation"
    r"|transcript|transcription|export|image|img|pic|picture|photo|scan|original|jpe?g|png|tiff?)s?"
    r"|зображення|скани|фото|тексти?|сторінки|рядки"
)
# Suffixes that tools insert before the extension, as in `0001.bin.png` and `0001.page.xml`.
_TOOL_SUFFIX = re.compile(r"\.(?:bin|nrm|dew|raw|gt|page|alto)$", re.IGNORECASE)


class ImageIndex:
    """The images below `root`, by document and by name. Letter case is ignored."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = root
        self.by_path: dict[str, Path] = {}
        self.by_name: dict[tuple[tuple[str, ...], str], list[Path]] = defaultdict(list)
        for path in files:
            if path.suffix.lower() in IMAGE_SUFFIXES:
                self.by_path[_normalize_path(path)] = path
                for name in {path.name, path.stem, _get_base_name(path.name)}:
                    self.by_name[self._get_document_key(path), name.lower()].append(path)

    def find_image(self, transcription: Path, stated_path: str = "") -> Path:
        """Return the image at `stated_path`, or else the namesake in the same document."""
        stated = PureWindowsPath(stated_path)
        if image := self.by_path.get(_normalize_path(transcription.parent / stated.as_posix())):
            return image
        document = self._get_document_key(transcription)
        names = [stated.name, stated.stem] if stated.name else []
        names += [transcription.stem, _get_base_name(transcription.name)]
        for name in names:
            if images := self.by_name.get((document, name.lower())):
                return max(images, key=lambda image: _count_common_parts(image, transcription))
        from_root = self.by_path.get(_normalize_path(self.root / stated.as_posix()))
        if from_root and len(stated.parts) > 1:
            return from_root
        raise DatasetError(
            f"{transcription}: its image {stated.name or names[-1]} is missing; put it beside this"
            " file, or at the same relative path in an `images` directory"
        )

    def _get_document_key(self, path: Path) -> tuple[str, ...]:
        """`doc1/page`, `images/doc1` and `doc1` all give ("doc", "1")."""
        words = re.findall(r"\d+|[^\W\d_]+", path.parent.relative_to(self.root).as_posix().lower())
        return tuple(word for word in words if not _FILE_KIND_WORD.fullmatch(word))


def _get_base_name(file_name: str) -> str:
    return _TOOL_SUFFIX.sub("", Path(file_name).stem)


def _normalize_path(path: Path) -> str:
    return os.path.normpath(path).lower()


def _count_common_parts(first: Path, second: Path) -> int:
    return len(Path(os.path.commonpath((first.absolute(), second.absolute()))).parts)
