"""Reads photos and scans of Ukrainian handwriting."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rukopys.version import __version__

if TYPE_CHECKING:
    from rukopys.batch.collection import SearchHit, search
    from rukopys.document.page import Page
    from rukopys.document.paragraphs import Paragraph
    from rukopys.document.regions import Region, Word
    from rukopys.errors import InputError
    from rukopys.export.saving import save_pages
    from rukopys.metric.scoring import score
    from rukopys.reader.reader import Reader
    from rukopys.text.normalization import normalize_text

# These libraries report usage over the network by default, and read their switch on import.
# Worker processes inherit the environment.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

__all__ = [
    "InputError",
    "Page",
    "Paragraph",
    "Reader",
    "Region",
    "SearchHit",
    "Word",
    "__version__",
    "normalize_text",
    "save_pages",
    "score",
    "search",
]

# Imported on first access, so that a command loads only the libraries that it needs.
_DEFINING_MODULES = {
    "InputError": "errors",
    "Page": "document.page",
    "Paragraph": "document.paragraphs",
    "Reader": "reader.reader",
    "Region": "document.regions",
    "SearchHit": "batch.collection",
    "Word": "document.regions",
    "normalize_text": "text.normalization",
    "save_pages": "export.saving",
    "score": "metric.scoring",
    "search": "batch.collection",
}


def __getattr__(name: str) -> Any:
    if name not in _DEFINING_MODULES:
        raise AttributeError(f"module 'rukopys' has no attribute {name!r}")
    return getattr(import_module(f"rukopys.{_DEFINING_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
