"""Scoring a model on labeled pages, end to end from the images."""

from collections.abc import Sequence
from dataclasses import replace

from rukopys.batch.requests import PageRequest, ReaderOptions
from rukopys.batch.workers import execute_requests
from rukopys.datasets.labels import LINE_IMAGE_SOURCE, Label, LabeledPage
from rukopys.datasets.submission import select_submitted_regions
from rukopys.errors import DocumentError
from rukopys.metric.scoring import PageScore, score_page


def evaluate_model(options: ReaderOptions, pages: Sequence[LabeledPage]) -> list[PageScore]:
    """Unlike the competition, this scores text in other languages too."""
    requests = [_create_request(options, page) for page in pages]
    outcomes = execute_requests(requests, [page.path for page in pages], options.device)
    scores = []
    for page, outcome in zip(pages, outcomes, strict=True):
        if isinstance(outcome, DocumentError):
            raise outcome
        labels = [replace(label, language="uk") for label in page.labels]
        predictions = list(map(Label.from_region, select_submitted_regions(outcome.regions)))
        scores.append(score_page(replace(page, labels=labels), predictions))
    return scores


def _create_request(options: ReaderOptions, page: LabeledPage) -> PageRequest:
    is_line_image = page.source == LINE_IMAGE_SOURCE
    options = replace(options, is_line_image=is_line_image, is_upright=page.is_upright)
    return PageRequest(options, page.path, page.page_number)
