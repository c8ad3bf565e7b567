"""Where a model loses score: the tables and plots of the error-analysis notebook."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import Levenshtein
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib import pyplot

from rukopys.batch.requests import ReaderOptions
from rukopys.datasets.labels import Label, LabeledPage
from rukopys.datasets.line_geometry import estimate_page_lines
from rukopys.datasets.splits import DatasetSplits
from rukopys.document.regions import BLOCK_TYPES
from rukopys.evaluation.model_scoring import evaluate_model
from rukopys.evaluation.visualization import draw_stages
from rukopys.metric.report import compute_metrics_by_source, find_worst_pages
from rukopys.metric.scoring import (
    SCORE_WEIGHTS,
    MatchedPair,
    PageScore,
    compute_metrics,
    get_score_terms,
    score_page,
)
from rukopys.reader.reader import Reader
from rukopys.sampling import subsample_evenly
from rukopys.text.alphabet import count_required_frames
from rukopys.text.normalization import normalize_text


@dataclass(frozen=True)
class ErrorAnalysis:
    reader: Reader
    scores: Sequence[PageScore]

    @classmethod
    def from_dataset(
        cls, dataset_directory: Path, model: Path | None = None, max_page_count: int = 150
    ) -> "ErrorAnalysis":
        """Read the dataset's validation pages."""
        pages = subsample_evenly(DatasetSplits.read(dataset_directory).validation, max_page_count)
        return cls(Reader.load(model), evaluate_model(ReaderOptions(model), pages))

    def tabulate_losses(self) -> pd.DataFrame:
        """The score and the loss in each of its terms, overall and by source."""
        by_source = {"all": compute_metrics(self.scores)} | compute_metrics_by_source(self.scores)
        rows = []
        for source, metrics in by_source.items():
            terms = get_score_terms(metrics).items()
            losses = {f"lost to {name}": SCORE_WEIGHTS[name] * (1 - term) for name, term in terms}
            totals = {"pages": metrics["n_images"], "score": metrics["composite_score"]}
            rows.append({"source": source, **totals, **losses})
        return pd.DataFrame(rows)

    def tabulate_oracle_scores(self) -> pd.DataFrame:
        """The score with the labels' boxes and our text, and with our boxes and their text."""
        runs = {
            "as it is": self.scores,
            "perfect boxes": [self._score_with_true_boxes(score.page) for score in self.scores],
            "perfect text": list(map(_score_with_true_text, self.scores)),
        }
        scores = [compute_metrics(run)["composite_score"] for run in runs.values()]
        gains = [score - scores[0] for score in scores]
        return pd.DataFrame({"with": list(runs), "score": scores, "gain": gains})

    def plot_worst_pages(self, count: int = 3) -> None:
        for score in find_worst_pages(self.scores, count):
            images = draw_stages(self.reader, score.page.path, score.page.page_number)
            figure, axes = pyplot.subplots(1, 3, figsize=(18, 8), layout="tight")
            title = f"{score.page.path.name}: {compute_metrics([score])['composite_score']:.3f}"
            figure.suptitle(title, parse_math=False)
            for axis, stage in zip(axes, ("maps", "masks", "boxes"), strict=True):
                axis.imshow(images[stage])
                axis.set(title=stage, xticks=[], yticks=[])

    def render_worst_lines(self, count: int = 25) -> Markup:
        """An HTML diff: the true text is struck out where the prediction differs."""
        pairs = sorted(self._list_scored_pairs(), key=lambda pair: -(pair.cer or 0))[:count]
        row = Markup("<tr><td>{:.2f}</td><td style='text-align: left'>{}</td></tr>")
        rows = Markup().join(row.format(pair.cer, _render_diff(pair)) for pair in pairs)
        return Markup("<table>{}</table>").format(rows)

    def tabulate_confusions(self, count: int = 20) -> pd.DataFrame:
        confusions = Counter(
            (
                pair.true_text[true_index] if edit != "insert" else "",
                pair.predicted_text[predicted_index] if edit != "delete" else "",
            )
            for pair in self._list_scored_pairs()
            for edit, true_index, predicted_index in Levenshtein.editops(
                pair.true_text, pair.predicted_text
            )
        )
        rows = [(*characters, total) for characters, total in confusions.most_common(count)]
        return pd.DataFrame(rows, columns=["true", "predicted", "count"])

    def plot_frames_per_character(self) -> None:
        """Below 1, CTC cannot emit the line's text."""
        ratios = []
        for score in self.scores:
            page_lines = estimate_page_lines(score.page)
            outputs = self.reader.recognizer.predict_lines(page_lines.lines)
            for label, output in zip(page_lines.labels, outputs, strict=True):
                required = count_required_frames(normalize_text(label.text, label.type))
                ratios.append(output.frame_count / required)
        _, axis = pyplot.subplots()
        axis.hist(np.clip(ratios, 0, 8), 40)
        axis.axvline(1, color="red")
        axis.set(xlabel="CTC frames per character", ylabel="lines")

    def _list_scored_pairs(self) -> list[MatchedPair]:
        return [pair for score in self.scores for pair in score.pairs if pair.cer is not None]

    def _score_with_true_boxes(self, page: LabeledPage) -> PageScore:
        page_lines = estimate_page_lines(page)
        transcriptions = self.reader.read_lines(page_lines.lines, is_one_writer=True)
        pairs = zip(page_lines.labels, transcriptions, strict=True)
        lines = [Label(label.bbox, line.type, line.text) for label, line in pairs]
        blocks = [
            Label(label.bbox, label.type) for label in page.labels if label.type in BLOCK_TYPES
        ]
        return score_page(page, lines + blocks)


def _score_with_true_text(score: PageScore) -> PageScore:
    true_texts = {pair.prediction.bbox: pair.truth.text for pair in score.pairs}
    predictions = [
        replace(label, text=true_texts.get(label.bbox, label.text)) for label in score.predictions
    ]
    return score_page(score.page, predictions)


def _render_diff(pair: MatchedPair) -> Markup:
    parts = []
    opcodes = Levenshtein.opcodes(pair.true_text, pair.predicted_text)
    for edit, true_start, true_end, predicted_start, predicted_end in opcodes:
        true_part = pair.true_text[true_start:true_end]
        predicted_part = pair.predicted_text[predicted_start:predicted_end]
        template = "{1}" if edit == "equal" else "<del style='color: #c00'>{}</del><mark>{}</mark>"
        parts.append(Markup(template).format(true_part, predicted_part))
    return Markup().join(parts)
