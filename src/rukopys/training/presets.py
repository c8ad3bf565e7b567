"""The architectures to train from random weights. Omitted fields take their config's default.

These manifests are hashed into checkpoint names: changing one restarts its interrupted runs.
"""

from rukopys.models.manifest import LARGE_RECOGNIZER, SMALL_RECOGNIZER, Manifest
from rukopys.options import PresetName

_COMPACT_DETECTOR = Manifest("aru-net", {"side": 800})
_LSTM = Manifest("lstm", {"hidden": 512, "layers": 2})
_FULL_DETECTOR = {"side": 1000, "widths": (48, 96, 160, 208), "depths": (2, 2, 2, 2)}
_FULL_CONFORMER = {
    "height": 128,
    "channels": (32, 64, 128, 192, 192),
    "strides": ((2, 2), (2, 2), (2, 2), (1, 1), (2, 1)),
    "width": 256,
    "blocks": 12,
    "attention_every": 1,
    "kernel": 15,
    "decoder_layers": 3,
    "dropout": 0.1,
}

DOMAINS = ("latin", "russian", "crohme", "edited")
_SMALL_CONFORMER = {"height": 40, "domains": DOMAINS}
_MEDIUM_CONFORMER = _SMALL_CONFORMER | {
    "channels": (32, 64, 96, 128, 128),
    "width": 256,
    "blocks": 6,
    "dropout": 0.03,
}
_LARGE_CONFORMER = _SMALL_CONFORMER | {
    "channels": (32, 64, 128, 192, 192),
    "width": 384,
    "blocks": 10,
    "heads": 6,
    "kernel": 9,
    "dropout": 0.12,
}
_WIDE_DETECTOR = {"side": 800, "widths": (32, 64, 96, 128), "depths": (1, 1, 2, 3), "rules": True}
_NGRAM = Manifest("ngram", {"grams": 1_950_000})

PRESETS = {
    PresetName.STANDARD: {
        "detector": Manifest("aru-net", _WIDE_DETECTOR),
        "recognizer": Manifest("conformer", _MEDIUM_CONFORMER, " "),
        SMALL_RECOGNIZER: Manifest("conformer", _SMALL_CONFORMER, " "),
        LARGE_RECOGNIZER: Manifest("conformer", _LARGE_CONFORMER, " "),
        "language": _NGRAM,
    },
    PresetName.COMPACT: {
        "detector": _COMPACT_DETECTOR,
        "recognizer": Manifest("conformer", {"height": 40}, " "),
        "language": _NGRAM,
    },
    PresetName.FULL: {
        "detector": Manifest("aru-net", _FULL_DETECTOR),
        "recognizer": Manifest("conformer", _FULL_CONFORMER, " "),
        "language": _LSTM,
    },
    PresetName.CRNN: {
        "detector": _COMPACT_DETECTOR,
        "recognizer": Manifest("crnn", {"height": 32}, " "),
        "language": _LSTM,
    },
}
