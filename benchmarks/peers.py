"""Write another OCR engine's submission CSV: peers.py ENGINE IMAGE_DIRECTORY CSV.

RapidOCR runs in its own environment, so this file does not import rukopys.
"""

import csv
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LINE_LEVEL, WORD_LEVEL = "4", "5"  # in Tesseract's TSV output


def read_page_with_tesseract(path):
    command = "tesseract", path, "-", "-l", "ukr", "tsv"
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    process = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    lines = []
    for row in csv.DictReader(process.stdout.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        left, top, width, height = (int(row[key]) for key in ("left", "top", "width", "height"))
        if row["level"] == LINE_LEVEL:
            lines.append({"bbox": [left, top, left + width, top + height], "text": ""})
        elif row["level"] == WORD_LEVEL:
            lines[-1]["text"] += f"{row['text']} "
    return [line for line in lines if line["text"].strip()]


def run_tesseract(paths):
    """Run one single-threaded process per core, which is Tesseract's fastest configuration."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(read_page_with_tesseract, paths))


def run_rapidocr(paths):
    """Run RapidOCR with the models in its package."""
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "error"})
    return [
        [
            {"bbox": [*box.min(axis=0).tolist(), *box.max(axis=0).tolist()], "text": text}
            for box, text in (zip(result.boxes, result.txts, strict=True) if result.txts else ())
        ]
        for result in map(engine, paths)
    ]


engine_name, image_directory, output_path = sys.argv[1:]
image_paths = sorted(Path(image_directory).glob("*.jpg"))
pages = {"tesseract": run_tesseract, "rapidocr": run_rapidocr}[engine_name](image_paths)
with open(output_path, "w", newline="", encoding="utf-8") as file:
    rows = [(path.name, json.dumps(page)) for path, page in zip(image_paths, pages, strict=True)]
    csv.writer(file).writerows([("image", "regions"), *rows])
