"""Keeping file names and recognized text inert in terminals and spreadsheets."""


def replace_unprintable(text: str) -> str:
    """Replace line breaks, terminal codes and undecodable bytes with U+FFFD."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def escape_csv_cell(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def unescape_csv_cell(cell: str) -> str:
    return cell[1:] if cell and escape_csv_cell(cell[1:]) == cell else cell
