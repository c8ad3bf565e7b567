"""The layout figures of `accuracy.py --only layouts`: reading order, tables and pictures."""

from collections import Counter
from dataclasses import replace

import numpy as np

from rukopys.datasets.jsonl import read_dataset
from rukopys.geometry.boxes import compute_coverage, compute_iou_matrix, match_boxes
from rukopys.imaging.loading import load_image
from rukopys.synthesis import layouts
from rukopys.synthesis.assets import HELD_OUT_SOURCES
from rukopys.synthesis.pages import PageGenerator
from rukopys.training.stages.order import HELD_OUT_INTERVAL, select_ordered_pages

PAGE_COUNT, PAGE_SIDE = 12, 1500


def compare_order(true_boxes, page):
    """Return, for each two neighbors among the matched regions, whether we keep them so."""
    matches = match_boxes(true_boxes, [region.bbox for region in page.regions])
    ranks = np.argsort(np.argsort([index for _, index, _ in sorted(matches)]))
    return (np.diff(ranks) == 1).tolist()


def report_order(name, is_in_order):
    print(
        f"{name}: {np.mean(is_in_order):.1%} of {len(is_in_order)} neighboring pairs in order",
        flush=True,
    )


def measure_generated_order(reader, generator, rng):
    for name, build_layout in {
        "registers": layouts.build_register,
        "answer grids": layouts.build_answer_grid,
        "spreads": lambda rng: layouts.build_two_columns(rng, is_spread=True),
    }.items():
        is_in_order = []
        for _ in range(PAGE_COUNT):
            page = generator.generate_page(rng, PAGE_SIDE, build_layout(rng))
            # Marks and stamps are listed last, wherever they stand.
            boxes = [
                each.box for each in page.annotations if each.type in ("handwritten", "printed")
            ]
            is_in_order += compare_order(boxes, reader.read(page.rgb))
        report_order(f"generated {name}", is_in_order)


def measure_real_order(reader, data_directory):
    pages = select_ordered_pages(read_dataset(data_directory / "latin-pages"))
    page_sets = {
        "latin-pages, held out of the order network": [
            page for page in pages if page.source not in HELD_OUT_SOURCES
        ][::HELD_OUT_INTERVAL],
        "latin-pages, held out of every network": [
            page for page in pages if page.source in HELD_OUT_SOURCES
        ],
    }
    for name, page_set in page_sets.items():
        is_in_order = []
        for page in page_set:
            result = reader.read_image(load_image(page.path, is_upright=False))
            is_in_order += compare_order([label.bbox for label in page.labels], result)
        report_order(name, is_in_order)


def count_placed_lines(page, table, region):
    """Return how many of the table's lines are in the right row and column, and their number."""
    lines = [
        each
        for each in page.annotations
        if each.cell and compute_coverage(each.box, table.box) > 0.5
    ]
    cells = {
        (row_index, column_index): cell
        for row_index, row in enumerate(region.rows)
        for column_index, cell in enumerate(row)
        if cell
    }
    # We report no row or column that is entirely empty.
    positions = np.array(
        [
            np.unique(axis, return_inverse=True)[1]
            for axis in zip(*(each.cell for each in lines), strict=True)
        ]
    ).T
    is_placed = [
        (cell := cells.get(tuple(position))) is not None
        and compute_iou_matrix(line.box, [each.bbox for each in cell.lines]).max() > 0.2
        for line, position in zip(lines, positions.tolist(), strict=True)
    ]
    return sum(is_placed), len(is_placed)


def measure_blocks(reader, generator, rng):
    real_layouts = [
        each for each in generator.layouts if any(label.type == "table" for label in each.labels)
    ]
    stamp_layouts = [replace(layouts.build_prose_page(rng), source="archive") for _ in range(30)]
    layout_sets = {
        "wide tables": ("table", [layouts.build_block_page(rng, "table") for _ in range(24)]),
        "tables in the dataset's layouts": ("table", real_layouts[::4]),
        "graphs": ("graph", [layouts.build_block_page(rng, "graph") for _ in range(20)]),
        "stamps": ("image", stamp_layouts),
    }
    for name, (block_type, page_layouts) in layout_sets.items():
        counts = Counter()
        for layout in page_layouts:
            page = generator.generate_page(rng, PAGE_SIDE, layout)
            if not (blocks := [each for each in page.annotations if each.type == block_type]):
                continue
            regions = [
                region for region in reader.read(page.rgb).regions if region.type == block_type
            ]
            matches = match_boxes([each.box for each in blocks], [each.bbox for each in regions])
            counts.update(blocks=len(blocks), found=len(matches), extra=len(regions) - len(matches))
            for first, second, _ in matches if block_type == "table" else ():
                placed, total = count_placed_lines(page, blocks[first], regions[second])
                counts.update(placed=placed, lines=total)
        cells = (
            f"; {counts['placed'] / counts['lines']:.1%} of their {counts['lines']} lines in the right cell"
            if counts["lines"]
            else ""
        )
        print(
            f"generated {name}: {counts['found']} of {counts['blocks']} found, and {counts['extra']} others{cells}",
            flush=True,
        )


def measure_layouts(reader, assets):
    generator = PageGenerator(assets)
    measure_blocks(reader, generator, np.random.default_rng(0))
    measure_generated_order(reader, generator, np.random.default_rng(1))
    measure_real_order(reader, assets.directory)
