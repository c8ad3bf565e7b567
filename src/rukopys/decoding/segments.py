"""Cutting a line at its certain spaces, and joining the readings of the segments.

The segments of a page are searched side by side, so the search takes as many steps as the longest
has frames. Each has a beam to itself, which also supplies its words' alternatives.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rukopys.arrays import IntArray, LogProbs
from rukopys.decoding.hypothesis import Hypothesis, WordCandidates
from rukopys.recognition.recognizer import RecognizerOutput

# A line is cut at a certain space, and after a long segment at a likely one.
_CERTAIN_SPACE_LOG_PROB, _LIKELY_SPACE_LOG_PROB = -0.02, -0.7
_LONG_SEGMENT_FRAME_COUNT = 40
_RIGHT_CONTEXT_LENGTH = 5  # classes
_IMPOSSIBLE_LOG_PROB = -50.0


class Segment(NamedTuple):
    """A part of a line. It shares the space at each inner end with its neighbor.

    position: the index of its first class in the draft of the line.
    right_context: the draft's classes after it.
    first_frames, log_probs: one entry for each view.
    """

    position: int
    right_context: list[int]
    first_frames: tuple[int, ...]
    log_probs: tuple[LogProbs, ...]


def split_line(
    outputs: Sequence[RecognizerOutput], draft: Hypothesis, space_class: int
) -> list[Segment]:
    """`outputs` are the views of one line, and `draft` is a reading of the first."""
    positions = _choose_cuts(outputs[0].log_probs[:, space_class], draft, space_class)
    cuts = np.array([draft.frame_indices[position] for position in positions], np.intp)
    first_frames, pieces = [], []
    for output in outputs:
        is_first = output is outputs[0]
        frames = cuts if is_first else _map_cuts(cuts, outputs[0], output, space_class)
        log_probs = output.log_probs.copy()
        log_probs[frames] = _IMPOSSIBLE_LOG_PROB
        log_probs[frames, space_class] = 0
        edges = [0, *frames.tolist(), len(log_probs)]
        first_frames.append(edges[:-1])
        pieces.append([log_probs[start : end + 1] for start, end in pairwise(edges)])
    contexts = [draft.classes[end + 1 : end + 1 + _RIGHT_CONTEXT_LENGTH] for end in positions]
    per_view = zip(*first_frames, strict=True), zip(*pieces, strict=True)
    return list(map(Segment, [0, *positions], [*contexts, []], *per_view))


def _choose_cuts(space_log_probs: LogProbs, draft: Hypothesis, space_class: int) -> list[int]:
    """Return the indices of the draft's spaces to cut at."""
    positions, previous_frame = [], 0
    for position, frame in enumerate(draft.frame_indices[1:-1], 1):
        if draft.classes[position] == space_class != draft.classes[position - 1]:
            is_long = frame - previous_frame > _LONG_SEGMENT_FRAME_COUNT
            threshold = _LIKELY_SPACE_LOG_PROB if is_long else _CERTAIN_SPACE_LOG_PROB
            if max(space_log_probs[frame : frame + 2]) > threshold:
                positions.append(position)
                previous_frame = frame
    return positions


def _map_cuts(
    cuts: IntArray, source: RecognizerOutput, target: RecognizerOutput, space_class: int
) -> IntArray:
    """Return the frames of `target` that are the most like a space near each of `cuts`."""
    centers = ((cuts + 0.5) * target.frame_count / source.frame_count).astype(np.intp)
    windows = (centers[:, None] + np.array([-1, 0, 1])).clip(0, len(target.log_probs) - 1)
    choices = target.log_probs[windows, space_class].argmax(axis=1)
    return np.maximum.accumulate(windows[np.arange(len(cuts)), choices])


def join_segments(segments: Sequence[Segment], searches: Sequence[list[Hypothesis]]) -> Hypothesis:
    """Join each segment's best hypothesis. The result has their CTC scores, and no prior."""
    classes, frame_indices, score = [], [], 0.0
    for index, (segment, (best, *_)) in enumerate(zip(segments, searches, strict=True)):
        start = int(index > 0)  # skips the shared space
        classes += best.classes[start:]
        frame_indices += [segment.first_frames[0] + frame for frame in best.frame_indices[start:]]
        score += best.score - best.prior_score
    return Hypothesis(classes, frame_indices, score, 0.0)


def list_word_candidates(
    searches: Sequence[list[Hypothesis]], space_class: int
) -> list[WordCandidates]:
    """Return each word of the joined line, with what each hypothesis reads in its frames."""
    words, offset = [], 0
    for index, hypotheses in enumerate(searches):
        best = hypotheses[0]
        offset -= index > 0
        spans = _find_words(best.classes, space_class)
        for number, (start, end) in enumerate(spans):
            first_frame = best.frame_indices[start - 1] if number else -1
            last_frame = best.frame_indices[end] if number + 1 < len(spans) else np.inf
            candidates = []
            for classes, frames, score, _ in hypotheses:
                inside = classes[
                    bisect_right(frames, first_frame) : bisect_left(frames, last_frame)
                ]
                candidates.append((_strip_spaces(inside, space_class), score))
            words.append(WordCandidates(offset + start, offset + end, candidates))
        offset += len(best.classes)
    return words


def _find_words(classes: list[int], space_class: int) -> list[tuple[int, int]]:
    spaces = [-1, *(i for i, each in enumerate(classes) if each == space_class), len(classes)]
    return [(left + 1, right) for left, right in pairwise(spaces) if right > left + 1]


def _strip_spaces(classes: list[int], space_class: int) -> list[int]:
    start, end = 0, len(classes)
    while start < end and classes[start] == space_class:
        start += 1
    while start < end and classes[end - 1] == space_class:
        end -= 1
    return classes[start:end]
