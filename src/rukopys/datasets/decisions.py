"""A reviewer's decisions on suspect labels. The dataset itself is never modified."""

from dataclasses import replace
from pathlib import Path

from rukopys.datasets.labels import Label, LabeledPage
from rukopys.document.regions import REGION_TYPES
from rukopys.errors import MalformedFileError
from rukopys.files import JsonObject, read_versioned_json, write_versioned_json

type Decisions = dict[str, JsonObject]  # by `get_region_key`

_ACTIONS = ("keep", "drop", "correct")


def get_region_key(page: LabeledPage, label: Label) -> str:
    """The image name and the box, which are stable when rows or regions are reordered."""
    return f"{page.path.name} {','.join(str(round(edge)) for edge in label.bbox)}"


def read_decisions(path: Path) -> Decisions:
    decisions = read_versioned_json(path).get("decisions")
    if not isinstance(decisions, dict):
        raise MalformedFileError(f"{path}: not a file of cleaning decisions")
    for key, decision in decisions.items():
        if not isinstance(decision, dict) or decision.get("action") not in _ACTIONS:
            actions = ", ".join(_ACTIONS)
            raise MalformedFileError(f"{path}: the action for '{key}' must be one of {actions}")
        if not isinstance(decision.get("text", ""), str):
            raise MalformedFileError(f"{path}: the text for '{key}' must be a string")
        if decision.get("type", REGION_TYPES[0]) not in REGION_TYPES:
            raise MalformedFileError(f"{path}: '{key}' has the unknown type {decision['type']!r}")
    return decisions


def write_decisions(path: Path, decisions: Decisions) -> None:
    write_versioned_json(path, {"decisions": decisions})


def apply_decisions(page: LabeledPage, decisions: Decisions) -> LabeledPage:
    """A dropped line keeps its box, or the detector would learn that nothing is there."""

    def apply_decision(label: Label) -> Label:
        decision = decisions.get(get_region_key(page, label), {"action": "keep"})
        if decision["action"] == "drop":
            return replace(label, legibility="illegible")
        if decision["action"] == "correct":
            text, region_type = decision.get("text", label.text), decision.get("type", label.type)
            return replace(label, text=text, type=region_type)
        return label

    return replace(page, labels=list(map(apply_decision, page.labels)))
