"""A randomly sampled writer, with consistent letter forms and habits."""

import numpy as np
from numpy.random import Generator

from rukopys.arrays import Points
from rukopys.synthesis.drawing import Drawing, WritingStyle
from rukopys.synthesis.glyphs import Glyph, GlyphSet, get_common_characters, load_templates
from rukopys.text.normalization import LATIN_TO_CYRILLIC
from rukopys.text.script_profile import ScriptProfile

_BLOCK_PROBABILITIES = {"cursive": 0.02, "mixed": 0.25, "block": 0.9}
_NOISE_SCALES = np.array([[1.5, 0.5], [1, 1.4], [1, 1]])  # of a 2x2 matrix, then of a shift


def has_templates(characters: str) -> bool:
    cursive, block, _ = load_templates()
    folded = (LATIN_TO_CYRILLIC.get(character, character) for character in characters)
    return all(character in cursive or character in block for character in folded)


def get_writable_characters(script: ScriptProfile) -> set[str]:
    """Return what the pen can write in any language, and the characters of `script`."""
    own = {*script.letters, *script.letters.upper(), *script.folding}
    return {" ", *get_common_characters(), *LATIN_TO_CYRILLIC, *own}


class PenRenderer:
    """`recorded` has a glyph set per recording session. Lengths are in x-heights."""

    def __init__(self, rng: Generator, recorded: list[GlyphSet]) -> None:
        self.rng = rng
        self.recorded = recorded
        manner = str(rng.choice(list(_BLOCK_PROBABILITIES), p=[0.78, 0.17, 0.05]))
        self.block_probability = _BLOCK_PROBABILITIES[manner]
        self.join_probability = rng.beta(4, 1.0) if manner == "cursive" else rng.beta(1.2, 2.2)
        self.recorded_probability = rng.choice([0.05, 0.3, 0.85], p=[0.55, 0.27, 0.18])
        self.fast_form_probability = rng.uniform(0.1, 0.85)
        self.taper = rng.uniform(0, 0.25)  # how much smaller a long word's last letters are
        self.recording_index = int(rng.integers(max(1, len(recorded))))
        self.lead_tendency = rng.random()  # to draw entry and exit strokes without a join
        self.letter_gap = rng.uniform(0.08, 0.55)
        self.ascender_scale, self.descender_scale = rng.uniform(0.5, 1.3), rng.uniform(0.55, 1.45)
        self.form_deviation = rng.uniform(0.03, 0.11)  # from the template, once per form
        self.instance_deviation = rng.uniform(0.015, 0.065)  # from the form, for each letter
        self.forms: dict[str, list[Glyph]] = {}
        self.style = WritingStyle(
            space_width=self.letter_gap + rng.uniform(0.55, 2.3),
            stroke_width=float(np.exp(rng.uniform(np.log(0.06), np.log(0.21)))),
            slant=float(np.clip(rng.normal(0.3, 0.3), -0.35, 1.05)),
            stretch=float(np.exp(rng.normal(0.05, 0.22))),
            jitter=rng.uniform(0.2, 1.0),
            smoothing=rng.beta(1.2, 2.0) * (0.5 if manner == "block" else 1.0),
            axis_lag=rng.normal(0, 0.6),
        )

    def render_word(self, word: str) -> Drawing:
        drawing = Drawing()
        open_stroke: list[Points] = []  # the pieces drawn since the pen went down
        x = 0.0
        noise = self.rng.normal(0, self.instance_deviation, (len(word), 3, 2)) * _NOISE_SCALES
        draws = self.rng.random((len(word), 4))
        for index, character in enumerate(word):
            form_draw, join_draw, lead_draw, dot_draw = draws[index]
            glyph = self._get_form(character, int(form_draw > 0.7))
            matrix, shift = noise[index, :2] + np.eye(2), noise[index, 2] + np.array([x, 0])
            matrix *= 1 - self.taper * min(index, 10) / 10
            if open_stroke or (index == 0 and lead_draw < self.lead_tendency - 0.6):
                open_stroke.append(glyph.lead_in @ matrix + shift)
            for stroke in glyph.strokes[:-1]:
                drawing.strokes.append(np.concatenate([*open_stroke, stroke @ matrix + shift]))
                open_stroke = []
            open_stroke.append(glyph.strokes[-1] @ matrix + shift)
            if character != "і" or dot_draw > 0.08:  # fast writers omit dots, or displace them
                dot_shift = 0.5 * dot_draw**3 if character in "іїй" else 0
                drift = 2 * noise[index, 2] + np.array([dot_shift, 0])
                drawing.strokes += [mark @ matrix + shift + drift for mark in glyph.marks]
            joins = join_draw < self.join_probability and word[index + 1 : index + 2].islower()
            if glyph.lead_out is not None and (joins or lead_draw < 0.7 * self.lead_tendency):
                open_stroke.append(glyph.lead_out @ matrix + shift)
            if glyph.lead_out is None or not joins:
                drawing.strokes.append(np.concatenate(open_stroke))
                open_stroke = []
            drawing.width = x + glyph.width * matrix[0, 0]
            narrow_letter_padding = 0.15 if glyph.width < 0.35 else 0
            x = drawing.width + self.letter_gap * (0.7 + 0.6 * lead_draw) + narrow_letter_padding
        return drawing

    def _get_form(self, character: str, form_index: int) -> Glyph:
        """Return one of this writer's forms of `character`, sampling it on first use."""
        forms = self.forms.setdefault(character, [])
        while len(forms) <= form_index:
            template = self._choose_template(LATIN_TO_CYRILLIC.get(character, character))
            forms.append(self._deform_glyph(template))
        return forms[form_index]

    def _choose_template(self, character: str) -> Glyph:
        cursive, block, fast_cursive = load_templates()
        source_draw, block_draw, session_draw, variant_draw, speed_draw = self.rng.random(5)
        variants = None
        recorded_probability = max(self.recorded_probability, 0 if character.islower() else 0.4)
        if self.recorded and source_draw < recorded_probability:
            index = self.recording_index
            if session_draw >= 0.6:
                index = int(self.rng.integers(len(self.recorded)))
            variants = self.recorded[index].get(character)
        if not variants:
            is_block = block_draw < self.block_probability + (0.3 if character.isupper() else 0)
            preferred, fallback = (block, cursive) if is_block else (cursive, block)
            variants = preferred.get(character) or fallback[character]
            if speed_draw < self.fast_form_probability and not is_block:
                variants = fast_cursive.get(character, variants)
        return variants[int(variant_draw**1.15 * len(variants))]  # favors the earlier variants

    def _deform_glyph(self, glyph: Glyph) -> Glyph:
        """Warp `glyph` through a smooth random field, and scale its ascender and descender."""
        frequencies = self.rng.normal(0, 2.2, (2, 3))
        phases = self.rng.uniform(0, 2 * np.pi, 3)
        amplitudes = self.rng.normal(0, self.form_deviation, (3, 2)) * np.array([1, 0.75])
        scale = np.exp(self.rng.normal(0, 1.2 * self.form_deviation, 2) * np.array([1.7, 0.9]))

        def warp_points(points: Points) -> Points:
            warped = (points + np.sin(points @ frequencies + phases) @ amplitudes) * scale
            ys = warped[:, 1]
            ascent = np.maximum(ys - 1.1, 0) * (self.ascender_scale - 1)
            ys += ascent + np.minimum(ys, 0) * (self.descender_scale - 1)
            return warped

        def warp_lead(lead: Points) -> Points:
            """A join must fit the gap between letters, or the pen would move backward."""
            inside = lead[:, 0].clip(0, glyph.width)
            overhang = (lead[:, 0] - inside) * min(1, 1.6 * self.letter_gap)
            return warp_points(np.c_[inside + overhang, lead[:, 1]])

        return Glyph(
            tuple(map(warp_points, glyph.strokes)),
            tuple(map(warp_points, glyph.marks)),
            warp_lead(glyph.lead_in),
            None if glyph.lead_out is None else warp_lead(glyph.lead_out),
            glyph.width * scale[0],
        )
