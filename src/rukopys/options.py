"""The enumerated option values. Free of heavy imports, so that the CLI starts quickly."""

import re
import sys
from enum import StrEnum

from rukopys.errors import OptionError

AUTO_LANGUAGE = "auto"


class QualityName(StrEnum):
    """In order of increasing cost."""

    FAST = "fast"
    BALANCED = "balanced"
    BEST = "best"


class LineMethod(StrEnum):
    WATERSHED = "watershed"
    GRAPH = "graph"


class PresetName(StrEnum):
    STANDARD = "standard"
    COMPACT = "compact"
    FULL = "full"
    CRNN = "crnn"


class ExportFormat(StrEnum):
    TXT = "txt"
    JSON = "json"
    PAGE = "page"
    ALTO = "alto"
    TRANSKRIBUS = "transkribus"
    PDF = "pdf"
    HTML = "html"
    DOCX = "docx"
    MD = "md"
    XLSX = "xlsx"
    CSV = "csv"


def parse_choice[Choice: StrEnum](choices: type[Choice], value: str, option_name: str) -> Choice:
    try:
        return choices(value.strip().lower())
    except ValueError:
        message = f"unknown {option_name} {value!r}; choose from {', '.join(choices)}"
        raise OptionError(message) from None


def parse_export_formats(text: str) -> list[ExportFormat]:
    """Parse a comma-separated list, dropping duplicates."""
    names = [name for name in text.split(",") if name.strip()] or [text]
    return list(dict.fromkeys(parse_choice(ExportFormat, name, "--format") for name in names))


def parse_language(value: str) -> str:
    """Return `auto` or a language code, which also names a directory."""
    if not re.fullmatch(r"[a-z]{2,8}(-[a-z0-9]{1,8})*", language := value.strip().lower()):
        raise OptionError(f"language {value!r} is not a code such as uk, en or pl")
    return language


def parse_page_ranges(text: str) -> list[range]:
    """Parse `1-10,15,20-` into ranges of 1-based page numbers."""
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"(\d{1,9})([-–](\d{0,9}))?", "".join(part.split()))
        last = match and (int(match[3] or sys.maxsize - 1) if match[2] else int(match[1]))
        if not (match and last and 1 <= int(match[1]) <= last):
            raise OptionError(f"--pages {text!r}: expected numbers and ranges, such as 1-10,15,20-")
        ranges.append(range(int(match[1]), last + 1))
    return ranges
