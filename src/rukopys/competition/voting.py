"""Merging several systems' submissions, by matching their boxes and voting on characters."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import Levenshtein
import numpy as np

from rukopys.datasets.labels import Label
from rukopys.datasets.submission import format_regions_cell, read_submission, write_submission
from rukopys.document.regions import Region
from rukopys.errors import OptionError
from rukopys.geometry.boxes import match_boxes
from rukopys.text.normalization import normalize_text

type _Cluster = dict[int, Label]  # one region, by the index of each system that found it


def merge_submissions(paths: Sequence[Path], output_path: Path) -> None:
    """The earlier system wins a tie. A system that found nothing on a page does not vote on it."""
    if len(paths) < 2 or output_path.resolve() in (path.resolve() for path in paths):
        raise OptionError(f"{output_path}: merging needs two other CSV files or more")
    submissions, cells = list(map(read_submission, paths)), {}
    for name in dict.fromkeys(name for submission in submissions for name in submission):
        systems = [submission[name] for submission in submissions if submission.get(name)]
        kept = (
            each for each in _cluster_labels(systems) if 2 * len(each) + (0 in each) > len(systems)
        )
        cells[name] = format_regions_cell(map(_merge_cluster, kept))
    write_submission(output_path, cells)


def vote_on_text(texts: Sequence[str]) -> str:
    """Align every text with the most central one, and take the majority at each position."""
    backbone = min(
        texts, key=lambda text: sum(Levenshtein.distance(text, other) for other in texts)
    )
    ballots = [_align_text(backbone, text) for text in texts]
    pieces = []
    for own, *votes in zip(_align_text(backbone, backbone), *ballots, strict=True):
        counts = Counter(votes)
        pieces.append(max((own, *votes), key=counts.__getitem__))
    return "".join(pieces)


def _align_text(backbone: str, text: str) -> list[str]:
    """Return what `text` has before each character of `backbone`, in its place, and at the end."""
    slots = [""] * (2 * len(backbone) + 1)
    slots[1::2] = backbone
    for edit, position, index in Levenshtein.editops(backbone, text):
        if edit == "insert":
            slots[2 * position] += text[index]
        else:
            slots[2 * position + 1] = "" if edit == "delete" else text[index]
    return slots


def _cluster_labels(systems: Sequence[list[Label]]) -> list[_Cluster]:
    """Keep the first system's order. A region that it lacks follows its own predecessor."""
    clusters: list[_Cluster] = []
    for system_index, labels in enumerate(systems):
        boxes = [_get_median_box(cluster) for cluster in clusters]
        matches = match_boxes(boxes, [label.bbox for label in labels])
        matched, position = {label_index: clusters[index] for index, label_index, _ in matches}, 0
        for label_index, label in enumerate(labels):
            if cluster := matched.get(label_index):
                position = next(i for i, each in enumerate(clusters) if each is cluster)
            else:
                clusters.insert(position, cluster := {})
            cluster[system_index], position = label, position + 1
    return clusters


def _get_median_box(cluster: _Cluster) -> list[int]:
    return (
        np.median([label.bbox for label in cluster.values()], axis=0).round().astype(int).tolist()
    )


def _merge_cluster(cluster: _Cluster) -> Region:
    """Texts are compared as the metric sees them, so that two spellings of a sign agree."""
    [(region_type, _)] = Counter(label.type for label in cluster.values()).most_common(1)
    texts = [label.text for label in cluster.values()]
    normalized = [normalize_text(text, region_type) for text in texts]
    winner = vote_on_text(normalized)
    left, top, right, bottom = _get_median_box(cluster)
    text = texts[normalized.index(winner)] if winner in normalized else winner
    return Region((left, top, right, bottom), region_type, text)
