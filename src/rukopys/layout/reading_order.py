"""Reading order, from a network that scores which region follows which."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rukopys.arrays import FloatArray, IntArray
from rukopys.layout.order_features import OrderItem, compute_pair_features
from rukopys.layout.rows import normalize_direction
from rukopys.models.backends.network import Network
from rukopys.models.backends.selection import open_network
from rukopys.models.manifest import BUNDLED_MODEL, ORDER_MODEL, has_component

_MAX_ITEM_COUNT = 200  # per run of the network, whose cost is quadratic
_PRECEDENCE_WEIGHT = 0.5


@dataclass(frozen=True)
class OrderModel:
    network: Network

    @classmethod
    def load(cls, model_directory: Path, device: str) -> "OrderModel":
        """A model that has no such network gets the bundled one."""
        directory = (
            model_directory if has_component(model_directory, ORDER_MODEL) else BUNDLED_MODEL
        )
        return cls(open_network(directory, ORDER_MODEL, device))

    def compute_order(
        self, items: Sequence[OrderItem], is_right_to_left: bool = False
    ) -> list[int]:
        """Return the indices of `items` in reading order."""
        if len(items) < 2:
            return list(range(len(items)))
        if len(items) <= _MAX_ITEM_COUNT:
            return _choose_path(*self.network(compute_pair_features(items, is_right_to_left)))
        order: list[int] = []
        for part in _split_items(items, is_right_to_left):
            part_items = [items[index] for index in part.tolist()]
            order += part[self.compute_order(part_items, is_right_to_left)].tolist()
        return order


def _choose_path(successor_logits: FloatArray, precedence_logits: FloatArray) -> list[int]:
    """Take next the region that best follows the last one and precedes all that remain."""
    successor = successor_logits - np.logaddexp.reduce(successor_logits, axis=1, keepdims=True)
    precedence = -np.logaddexp(0, -precedence_logits)
    totals, order = precedence.sum(axis=1), list[int]()
    for _ in range(len(totals)):
        order.append(
            int((_PRECEDENCE_WEIGHT * totals + (successor[order[-1]] if order else 0)).argmax())
        )
        totals -= precedence[:, order[-1]]
        totals[order[-1]] = -np.inf
    return order


def _split_items(items: Sequence[OrderItem], is_right_to_left: bool) -> list[IntArray]:
    """Halve a crowded page: at a gutter that hardly a line crosses, or else top from bottom."""
    lines = normalize_direction([item.line for item in items], is_right_to_left)
    lefts, rights = np.array([(line.left, line.right) for line in lines]).T
    by_x, quarter = lefts.argsort(), len(lines) // 4
    starts = np.arange(quarter, len(lines) - quarter)
    crossing_counts = starts - np.sort(rights).searchsorted(lefts[by_x[starts]])
    if crossing_counts.min() <= 2:
        return np.split(by_x, [starts[crossing_counts.argmin()]])
    return np.array_split(np.argsort([line.mean_y for line in lines]), 2)
