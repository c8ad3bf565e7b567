"""Reading a batch of files. One document's failure is logged, and the others continue."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from rukopys.batch.inputs import InputFile, find_inputs
from rukopys.batch.job_store import JobStore
from rukopys.batch.requests import PageOutcome, PageRequest, ReaderOptions
from rukopys.batch.results import ResultWriter, format_version
from rukopys.batch.workers import execute_requests
from rukopys.document.page import Page
from rukopys.errors import DocumentError
from rukopys.options import ExportFormat
from rukopys.text.escaping import replace_unprintable

if TYPE_CHECKING:
    from rukopys.batch.collection import PageSummary

logger = logging.getLogger(__name__)


@dataclass
class BatchRunner:
    """`failure_count` counts the errors logged so far."""

    options: ReaderOptions
    worker_count: int | None = None
    ray_address: str | None = None
    failure_count: int = field(default=0, init=False)

    def report_failure(self, cause: object) -> str:
        """Log one line, and return it."""
        self.failure_count += 1
        logger.error(message := replace_unprintable(str(cause)))
        return message

    def filter_readable(self, inputs: Sequence[InputFile]) -> list[InputFile]:
        """Report the inputs that have an error, and return the others."""
        for entry in inputs:
            if entry.error:
                self.report_failure(entry.error)
        return [entry for entry in inputs if not entry.error]

    def execute(
        self, requests: Iterable[PageRequest], paths: Sequence[Path], deadline: float | None = None
    ) -> Iterator[PageOutcome]:
        outcomes = execute_requests(
            requests,
            paths,
            self.options.device,
            self.worker_count,
            self.ray_address,
            deadline,
        )
        yield from tqdm(outcomes, "Reading", len(paths), unit="page", leave=False, disable=None)

    def read_pages(self, inputs: Sequence[InputFile]) -> Iterator[tuple[InputFile, int, Page]]:
        """Yield each page that could be read, after its input and its page number."""
        with self._start_job([(entry, entry.page_numbers) for entry in inputs]) as outcomes:
            for entry in inputs:
                with self._take_pages(entry, entry.page_numbers, outcomes, {}) as pages:
                    yield from ((entry, page_number, page) for page_number, page in pages)

    def write_results(
        self,
        paths: Sequence[Path],
        output_directory: Path,
        formats: Sequence[ExportFormat],
        page_ranges: Sequence[range] = (),
    ) -> list["PageSummary"]:
        """Read the pages that the job store lacks, and bring every result file up to date.

        Returns the summaries of the selected pages that have a result.
        """
        from rukopys.batch.collection import Collection  # Kaggle's image lacks its library

        fingerprint = self.options.compute_fingerprint()
        with JobStore.open(output_directory) as store:
            collection, entries = (
                Collection(store),
                find_inputs(paths, store.is_result, page_ranges),
            )
            for entry in entries:
                if entry.error:
                    store.replace_failures(entry.path, (), {0: replace_unprintable(entry.error)})
            inputs = [entry for entry in self.filter_readable(entries) if entry.page_numbers]
            input_paths = {entry.path.resolve() for entry in entries}
            writers = [
                ResultWriter(store, each, format_version(fingerprint, each), formats)
                for each in inputs
            ]
            work = [(writer.entry, writer.missing_page_numbers) for writer in writers]
            selected = set()
            with self._start_job(work) as outcomes:
                for writer, (entry, page_numbers) in zip(writers, work, strict=True):
                    failures: dict[int, str] = {}
                    with self._take_pages(entry, page_numbers, outcomes, failures) as pages:
                        writer.write_results(pages, input_paths)
                    store.replace_failures(entry.path, page_numbers, failures)
                    numbers, path = writer.available_page_numbers, entry.path.resolve()
                    selected |= {
                        (path, number) for number in entry.page_numbers if number in numbers
                    }
            return [
                each for each in collection.list_summaries() if (each.file, each.page) in selected
            ]

    @contextmanager
    def _start_job(
        self, work: Sequence[tuple[InputFile, Sequence[int]]]
    ) -> Iterator[Iterator[PageOutcome]]:
        """`work` pairs each input with the numbers of its pages to read."""
        requests = [
            PageRequest(self.options, entry.path, page_number)
            for entry, page_numbers in work
            for page_number in page_numbers
        ]
        outcomes = self.execute(requests, [request.path for request in requests])
        yield outcomes
        next(outcomes, None)  # shuts down the workers and closes the progress bar

    @contextmanager
    def _take_pages(
        self,
        entry: InputFile,
        page_numbers: Sequence[int],
        outcomes: Iterator[PageOutcome],
        failures: dict[int, str],
    ) -> Iterator[Iterator[tuple[int, Page]]]:
        """Consume one of `outcomes` per page number, even if the body raises a `DocumentError`.

        Messages are added to `failures` by page number, or under 0 for the whole input.
        """
        pending = iter(page_numbers)

        def generate_pages() -> Iterator[tuple[int, Page]]:
            for page_number in pending:
                outcome = next(outcomes)
                entry.check_unchanged()
                if isinstance(outcome, Page):
                    yield page_number, outcome
                else:
                    failures[page_number] = self.report_failure(outcome)

        try:
            yield generate_pages()
        except DocumentError as error:
            failures[0] = self.report_failure(error)
            for _ in pending:
                next(outcomes)
