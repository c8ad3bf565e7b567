"""The commands that read pages: `read`, `stages` and `serve`."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tqdm import tqdm
from typer import Argument, Exit, Option

from rukopys.cli.console import limit_library_threads
from rukopys.cli.options import (
    DeviceOption,
    EnsembleOption,
    LanguageOption,
    LineMethodOption,
    ModelOption,
    QualityOption,
    VlmModelOption,
    VlmSecondsOption,
    VlmUrlOption,
    WorkersOption,
    get_single_model,
)
from rukopys.errors import OptionError
from rukopys.files import write_file
from rukopys.options import (
    AUTO_LANGUAGE,
    ExportFormat,
    LineMethod,
    QualityName,
    parse_export_formats,
    parse_page_ranges,
)
from rukopys.text.escaping import replace_unprintable

if TYPE_CHECKING:
    from rukopys.batch.collection import PageSummary
    from rukopys.batch.runner import BatchRunner


def read_files(
    paths: Annotated[list[Path], Argument(help="Images, PDFs and directories of them.")],
    format: Annotated[str, Option(help=f"Any of {','.join(ExportFormat)}.")] = "txt",
    output: Annotated[Path | None, Option(help="A directory for results. Default: print.")] = None,
    pages: Annotated[str | None, Option(help="Which pages of each file, as 1-10,15.")] = None,
    model: EnsembleOption = None,
    quality: QualityOption = QualityName.BALANCED,
    language: LanguageOption = AUTO_LANGUAGE,
    lines: Annotated[bool, Option("--lines", help="Each image is one line or word.")] = False,
    line_method: LineMethodOption = LineMethod.WATERSHED,
    device: DeviceOption = None,
    workers: WorkersOption = None,
    ray: Annotated[str | None, Option(help="A Ray cluster's address, or auto, or local.")] = None,
    vlm_url: VlmUrlOption = None,
    vlm_model: VlmModelOption = "",
    vlm_seconds: VlmSecondsOption = 20,
) -> None:
    """Turn photos, scans and PDFs into text."""
    limit_library_threads()
    from rukopys.batch.requests import ReaderOptions
    from rukopys.batch.runner import BatchRunner
    from rukopys.reader.vision_language import VisionEndpoint

    formats = parse_export_formats(format)
    page_ranges = [] if pages is None else parse_page_ranges(pages)
    endpoint = VisionEndpoint(vlm_url, vlm_model, vlm_seconds) if vlm_url else None
    options = ReaderOptions(
        None, quality, device, line_method, lines, language=language, vision_endpoint=endpoint
    )
    runner = BatchRunner(options.with_models(model), workers, ray)
    if output:
        _print_summary(
            runner.write_results(paths, output, formats, page_ranges), runner.failure_count
        )
    elif formats in ([ExportFormat.TXT], [ExportFormat.JSON]):
        _print_pages(runner, paths, page_ranges, is_json=formats == [ExportFormat.JSON])
    else:
        raise OptionError(f"--format {format} makes files: name a directory for them with --output")
    raise Exit(1 if runner.failure_count else 0)


def _print_summary(pages: list["PageSummary"], failure_count: int) -> None:
    blank_count = sum(not page.counts.line_count for page in pages)
    uncertain_count = sum(page.counts.is_uncertain for page in pages)
    advice = " `rukopys report` lists them." * bool(failure_count or blank_count or uncertain_count)
    print(
        f"Pages: {len(pages)} read, {failure_count} failed, {blank_count} blank,"
        f" {uncertain_count} of low confidence.{advice}"
    )


def _print_pages(
    runner: "BatchRunner", paths: list[Path], page_ranges: list[range], is_json: bool
) -> None:
    from rukopys.batch.inputs import find_inputs
    from rukopys.export.plain import serialize_page

    inputs = runner.filter_readable(find_inputs(paths, page_ranges=page_ranges))
    has_headings = sum(entry.page_count for entry in inputs) > 1
    for entry, page_number, page in runner.read_pages(inputs):
        name = replace_unprintable(str(entry.path))
        if is_json:
            fields = {"file": name, **serialize_page(page, page_number)}
            tqdm.write(json.dumps(fields, ensure_ascii=False))
        else:
            if has_headings:
                page_suffix = f", page {page_number}" if entry.page_count > 1 else ""
                tqdm.write(f"==> {name}{page_suffix} <==")
            if page.text:
                tqdm.write(page.text)
        sys.stdout.flush()


def write_stage_images(
    path: Annotated[Path, Argument(help="An image or a PDF.")],
    output: Annotated[Path, Option(help="A directory for the images.")],
    page: Annotated[int, Option(min=1, help="The page number in a PDF or a TIFF.")] = 1,
    model: ModelOption = None,
    line_method: LineMethodOption = LineMethod.WATERSHED,
) -> None:
    """Draw each stage of reading a page: maps, markers, masks, boxes and crops."""
    from PIL import Image

    from rukopys.evaluation.visualization import draw_stages
    from rukopys.reader.reader import Reader

    reader = Reader.load(get_single_model(model), line_method=line_method)
    for stage, image in draw_stages(reader, path, page).items():
        buffer = io.BytesIO()
        Image.fromarray(image).save(buffer, "PNG", compress_level=2)
        write_file(image_path := output / f"{path.stem}.{stage}.png", buffer.getvalue())
        print(image_path)


def serve_workspace(
    directory: Annotated[Path, Argument(help="A workspace, results, or photos.")] = Path(
        "rukopys-pages"
    ),
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8642,
    model: ModelOption = None,
    quality: QualityOption = QualityName.BALANCED,
    language: LanguageOption = AUTO_LANGUAGE,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a local page to read and correct pages, and to train on the corrections."""
    import webbrowser

    from rukopys.server.app import run_server

    def announce_url(url: str) -> None:
        print(
            f"Open {url} - pages and corrections are kept in {directory}. Ctrl-C stops.", flush=True
        )
        if browser:
            webbrowser.open(url)

    run_server(directory, port, get_single_model(model), quality, language, announce_url)
