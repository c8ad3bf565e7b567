"""The structure of a formula, which the metric's flat text loses.

A recognizer may have classes for the markers below. `a+b/c` is then emitted as `[a+b/c]` between
the two fraction markers if it is one stacked fraction, and a script or a root of several characters
is followed by its end marker.
"""

FRACTION_START, FRACTION_END, SCRIPT_END, ROOT_END = STRUCTURE_MARKERS = "\ue000\ue001\ue002\ue003"


def remove_markers(text: str) -> str:
    return text.translate(dict.fromkeys(map(ord, STRUCTURE_MARKERS)))
