"""The figures of docs/collections.md: search quality, and time and memory for many pages."""

import json
import lzma
import re
import shutil
import subprocess
import time
import urllib.request
from itertools import cycle, islice

import numpy as np
import pikepdf
from common import WORK_DIRECTORY, build_command, create_parser, measure_command
from PIL import Image

import rukopys
from rukopys.batch.inputs import find_inputs
from rukopys.batch.job_store import JobStore
from rukopys.batch.requests import ReaderOptions
from rukopys.batch.results import format_version
from rukopys.datasets.jsonl import read_dataset
from rukopys.files import write_json_lines
from rukopys.indexing.terms import get_stem, split_terms

DIRECTORY = WORK_DIRECTORY / "collection"


def list_real_pages():
    return [
        page
        for name in ("val", "val-mixed")
        for page in read_dataset(options.data / "rukopys-mini" / name)
    ]


def measure_search():
    """A hit is right if its page's labels have the word, in any inflection."""
    pages, results = list_real_pages(), DIRECTORY / "search"
    measure_command(build_command("read", *(page.path for page in pages), "--output", results))
    labeled = {
        page.path.resolve(): " ".join(label.text for label in page.labels if label.is_fully_legible)
        for page in pages
    }
    stems = {path: set(map(get_stem, split_terms(text))) for path, text in labeled.items()}
    with JobStore.open(results) as store:
        read_terms = {path: set(split_terms(store.load_page(path, 1).text)) for path in labeled}
    rows = []
    for path, text in labeled.items():
        for word in set(re.findall(r"[^\W\d_]{5,}", text.lower())):
            [term], hit_paths = (
                split_terms(word),
                [hit.file for hit in rukopys.search(word, results)],
            )
            is_right = [get_stem(term) in stems[each] for each in dict.fromkeys(hit_paths)]
            exact = [get_stem(term) in stems[each] for each in labeled if term in read_terms[each]]
            rows.append(
                (
                    path in hit_paths,
                    term in read_terms[path],
                    sum(is_right),
                    len(is_right),
                    any(is_right[:1]),
                    bool(is_right),
                    sum(exact),
                    len(exact),
                )
            )
    found, exact, right, hits, right_first, answered, exact_right, exact_hits = np.sum(rows, axis=0)
    print(
        f"{len(rows)} words: {found / len(rows):.1%} found on their page; precision {right / hits:.1%}, and {right_first / answered:.1%} for the first hit"
    )
    print(
        f"Exact matching: {exact / len(rows):.1%} found; precision {exact_right / exact_hits:.1%}"
    )


def measure_large_index(page_count=100_000):
    """Each page has 120 words of real prose, one in six with a wrong letter."""
    rng, results = np.random.default_rng(0), DIRECTORY / "index"
    words = [
        word
        for path in sorted(options.data.glob("text/*.xz"))
        for word in lzma.decompress(path.read_bytes()).decode().split()
    ]
    with JobStore.open(results) as store, store.database as database:
        for index in range(page_count):
            start = rng.integers(len(words) - 120)
            texts = words[start : start + 120]
            for position in rng.integers(120, size=20):
                text, letter = texts[position], "аеиіонтпвс"[rng.integers(10)]
                offset = rng.integers(len(text))
                texts[position] = text[:offset] + letter + text[offset + 1 :]
            regions = [
                rukopys.Region((0, row, 9, row), text=" ".join(texts[row : row + 8]))
                for row in range(0, 120, 8)
            ]
            row = (
                b"book.pdf",
                index + 1,
                "",
                json.dumps(rukopys.Page((99, 99), regions).to_dict(), ensure_ascii=False),
            )
            database.execute("INSERT INTO pages VALUES (?, ?, ?, ?)", row)
    print(
        f"Indexing {page_count} pages: {measure_command(build_command('search', 'а', results))[0]:.0f} s"
    )
    for query in (
        "Шовгенін",
        "Шевченко",
        "що",
        "України",
        "Верховна Рада України",
        "відповідальність",
    ):
        seconds, _ = measure_command(build_command("search", query, results))
        print(f"  rukopys search {query}: {seconds:.2f} s")


def create_book(directory, page_count):
    """Return a PDF of distinct scans, and results that hold its pages as if they had been read."""
    directory.mkdir(parents=True)
    first, *others = (Image.open(page.path).convert("RGB") for page in list_real_pages()[:5])
    first.save(part_path := directory / "part.pdf", save_all=True, append_images=others)
    pages = list(rukopys.Reader.load().read_pages(part_path))
    with pikepdf.new() as pdf:
        parts = [pikepdf.open(part_path) for _ in range(page_count // len(pages))]
        for part in parts:
            pdf.pages.extend(part.pages)
        pdf.save(path := directory / "book.pdf")
    version = format_version(ReaderOptions().compute_fingerprint(), *find_inputs([path]))
    with JobStore.open(directory / "results") as store:
        for number, page in enumerate(islice(cycle(pages), page_count), start=1):
            store.save_page(path, number, version, page)
    return path, directory / "results", pages


def measure_server(directory):
    """Time what the page asks for when it opens, and when a line is typed in."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call_api(path, body=None):
        data, method = body and json.dumps(body).encode(), "PATCH" if body else "GET"
        request = urllib.request.Request(
            url + path, data, {"Content-Type": "application/json"}, method=method
        )
        start_time = time.perf_counter()
        return json.load(opener.open(request)), 1000 * (time.perf_counter() - start_time)

    start_time = time.perf_counter()
    with subprocess.Popen(
        build_command("serve", directory, "--port=0", "--no-browser"),
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        url = re.search(r"http\S+", server.stdout.readline())[0]
        start_seconds, (state, list_ms), save_ms = (
            time.perf_counter() - start_time,
            call_api("state"),
            [],
        )
        page, _ = call_api(f"pages/{state['pages'][-1]['id']}")
        for index in range(100):
            before = page["regions"][0]
            change = {"id": before["id"], "before": before, "after": before | {"text": str(index)}}
            page, milliseconds = call_api(f"pages/{page['id']}", {"changes": [change]})
            save_ms.append(milliseconds)
        search_ms = [call_api("search?query=test")[1] for _ in range(2)]
        server.kill()
    print(
        f"  serve {directory.name}: start {start_seconds:.1f} s, list {list_ms:.0f} ms, save {np.median(save_ms):.0f} ms (worst {max(save_ms):.0f}), search {search_ms[0]:.0f} then {search_ms[1]:.0f} ms"
    )


def measure_book(page_count):
    path, results, pages = create_book(DIRECTORY / f"book-{page_count}", page_count)
    print(f"{page_count} pages, {path.stat().st_size / 1e6:.0f} MB:")
    commands = {"indexing": ["search", "а", results], "search": ["search", "система", results]}
    commands |= {
        name: ["read", path, "--output", results, "--format", name]
        for name in ("txt", "pdf", "docx", "md", "xlsx", "csv")
    }
    commands |= {
        "report": ["report", results],
        "report --html": ["report", results, "--html", results / "report.html"],
    }
    for name, arguments in commands.items():
        print(
            "  {}: {:.1f} s, {:.0f} MB".format(name, *measure_command(build_command(*arguments))),
            flush=True,
        )
    print(
        f"  the text layer adds {((results / 'book.pdf').stat().st_size - path.stat().st_size) / page_count / 1e3:.1f} KB a page"
    )
    measure_server(results)
    rows = (
        page.to_dict() | {"id": f"{index}-1", "name": f"{index}.jpg", "file_name": "page.jpg"}
        for index, page in enumerate(islice(cycle(pages), page_count))
    )
    rows = [
        row
        | {
            "regions": [
                each | {"id": i, "legibility": "unchecked"} for i, each in enumerate(row["regions"])
            ]
        }
        for row in rows
    ]
    write_json_lines(path.parent / "workspace" / "train" / "metadata.jsonl", rows)
    measure_server(path.parent / "workspace")


MEASUREMENTS = {
    "search": measure_search,
    "small": lambda: measure_book(10),
    "large": lambda: measure_book(2000),
    "index": measure_large_index,
}
if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    options = parser.parse_args()
    for measurement_name in options.only:
        shutil.rmtree(DIRECTORY, ignore_errors=True)
        MEASUREMENTS[measurement_name]()
