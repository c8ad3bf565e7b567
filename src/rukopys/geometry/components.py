"""Connected components of a small dense graph. SciPy has this too, but is slow to import."""

import numpy as np

from rukopys.arrays import IntArray, Mask


def label_components(is_adjacent: Mask) -> IntArray:
    """Return, for each node of a symmetric matrix, the lowest index in its component."""
    labels = np.arange(len(is_adjacent))
    while True:
        merged = np.where(is_adjacent, labels, labels[:, None]).min(axis=1, initial=len(labels))
        if (merged == labels).all():
            return labels
        labels = merged[merged]
