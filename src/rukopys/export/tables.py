"""Spreadsheets, and the cells of a table. Recognized text is never evaluated as a formula."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

from rukopys.document.page import Page
from rukopys.document.regions import Region
from rukopys.text.escaping import escape_csv_cell, replace_unprintable


def list_cells(table: Region) -> list[list[Region | None]]:
    """Return rows of equal length. A table that was edited has only its text."""
    rows = [list(row) for row in table.rows] or [
        [
            Region(table.bbox, text=text.strip(), confidence=table.confidence)
            for text in row.split("|")
        ]
        for row in table.text.splitlines()
    ]
    width = max(map(len, rows), default=0)
    return [row + [None] * (width - len(row)) for row in rows]


def list_cell_texts(table: Region) -> list[list[str]]:
    return [
        [replace_unprintable(cell.text) if cell else "" for cell in row]
        for row in list_cells(table)
    ]


def render_csv(pages: Iterable[Page]) -> Iterator[str]:
    """A row for each line and each row of a table, and an empty one between pages."""
    yield "\ufeff"  # without it, Excel does not read the file as UTF-8
    for index, page in enumerate(pages):
        rows = [*[[]] * bool(index), *_list_rows(page)]
        csv.writer(buffer := io.StringIO()).writerows(map(escape_csv_cell, row) for row in rows)
        yield buffer.getvalue()


def render_xlsx(get_pages: Callable[[], Iterable[tuple[int, Page]]]) -> bytes:
    """A sheet for each table. A document that has none gets one sheet of its lines."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)

    def add_sheet(title: str, rows: Iterable[list[str]], is_right_to_left: bool) -> None:
        sheet = workbook.create_sheet(title)
        sheet.sheet_view.rightToLeft = is_right_to_left
        for row in rows:
            cells = [WriteOnlyCell(sheet, text) if text else None for text in row]
            for cell in filter(None, cells):
                cell.data_type, cell.quotePrefix = "s", cell.data_type != "s"
            sheet.append(cells)
        sheet.close()  # each open sheet holds a file

    for page_number, page in get_pages():
        tables = (region for region in page.regions if region.type == "table")
        for number, table in enumerate(tables, start=1):
            add_sheet(
                f"Page {page_number}, table {number}", list_cell_texts(table), page.is_right_to_left
            )
    if not workbook.worksheets:
        add_sheet("Text", (row for _, page in get_pages() for row in _list_rows(page)), False)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _list_rows(page: Page) -> Iterator[list[str]]:
    for region in page.regions:
        if region.type == "table":
            yield from list_cell_texts(region)
        else:
            yield from ([replace_unprintable(" ".join(line.text.split()))] for line in region.lines)
