"""Keeping a person's corrections with the page that they were made on."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from rukopys.batch.job_store import JobStore
from rukopys.errors import DocumentError
from rukopys.imaging.loading import load_image
from rukopys.imaging.operations import compute_darkness, resize_image

_SIGNATURE_SIDE = 64  # pixels
_MIN_CORRELATION = 0.97  # which a recompressed page keeps, and two pages of one register do not


def compute_signature(path: Path, page_number: int) -> bytes:
    """Return a thumbnail of the page's ink, which identifies it if its file is rewritten."""
    gray = load_image(path, page_number).gray
    ink = compute_darkness(resize_image(gray, 800 / max(gray.shape)), 11)
    return cv2.resize(ink, (_SIGNATURE_SIDE,) * 2, interpolation=cv2.INTER_AREA).tobytes()


def sign_corrections(store: JobStore, path: Path) -> None:
    """Record the image of each newly corrected page. Decoding it would delay the save itself."""
    for each in store.list_corrections(path):
        if each.page_number and not each.signature:
            with suppress(DocumentError):  # results outlive their inputs
                store.save_signature(each.id, compute_signature(path, each.page_number))


def reattach_correction(store: JobStore, path: Path, page_number: int) -> None:
    """After a page was read again, give it the correction that was made on the same image.

    Pages may have been inserted or replaced. A correction that matches no page is kept, unused.
    """
    signature, corrections = compute_signature(path, page_number), store.list_corrections(path)
    matches = [each for each in corrections if _is_same_image(each.signature, signature)]
    if all(each.page_number != page_number for each in matches):
        # An identical page that comes earlier has already been read, and keeps its own correction.
        free = (
            each.id for each in matches if not each.page_number or each.page_number > page_number
        )
        store.attach_correction(path, page_number, next(free, None))


def _is_same_image(first: bytes, second: bytes) -> bool:
    if first == second:
        return True
    if len(first) != len(second):  # the input was missing when it was corrected
        return False
    images = [np.frombuffer(each, np.uint8) for each in (first, second)]
    return all(map(np.ptp, images)) and bool(
        np.corrcoef(images[0], images[1])[0, 1] > _MIN_CORRELATION
    )
