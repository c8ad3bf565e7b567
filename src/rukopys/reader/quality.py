"""The presets behind `--quality`."""

from dataclasses import dataclass

from rukopys.decoding.beam_search import BeamConfig
from rukopys.detection.detector import ACCEPTED_X_HEIGHTS
from rukopys.models.manifest import LARGE_RECOGNIZER
from rukopys.options import QualityName
from rukopys.recognition.recognizer import CropView


@dataclass(frozen=True)
class QualityPreset:
    """What a quality spends its time on.

    draft_beam: that of a first pass, which allows adapting to the writer.
    extra_views: recognized beside the default one.
    prefers_int8: for the recognizer. The detector is no more accurate in float.
    stretch: of every crop's width.
    accepted_x_heights: for which the detector makes no second pass.
    unstacks_fractions: also read a formula with its fractions' parts side by side.
    """

    beam: BeamConfig
    draft_beam: BeamConfig | None = None
    extra_views: tuple[CropView, ...] = ()
    prefers_int8: bool = True
    recognizer: str = "recognizer"
    stretch: float = 1.0
    accepted_x_heights: tuple[float, float] = ACCEPTED_X_HEIGHTS
    unstacks_fractions: bool = True


_DRAFT_BEAM = BeamConfig(2, 3, -5.0, 4.0)  # adaptation gains nothing from a wider one
QUALITY_PRESETS = {
    QualityName.FAST: QualityPreset(
        BeamConfig(8, 6, -7.0, 8.0),
        stretch=0.8,
        accepted_x_heights=(4.0, 20.0),
        unstacks_fractions=False,
    ),
    QualityName.BALANCED: QualityPreset(BeamConfig(), _DRAFT_BEAM),
    QualityName.BEST: QualityPreset(
        BeamConfig(width=32, candidate_count=8, min_log_prob=-8.0, margin=11.0),
        _DRAFT_BEAM,
        (CropView(0.87, 1.15),),  # further views gain nothing
        prefers_int8=False,
        recognizer=LARGE_RECOGNIZER,
    ),
}
