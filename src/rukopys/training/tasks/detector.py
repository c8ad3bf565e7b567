"""The detector's batches, loss and validation."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from rukopys.augmentation.batched_pages import vary_colors
from rukopys.augmentation.pages import add_show_through, join_pages, recolor_page, sample_window
from rukopys.datasets.samples import PageSample
from rukopys.detection.detector import Detector
from rukopys.geometry.boxes import match_boxes
from rukopys.metric.scoring import Metrics
from rukopys.models import detector_channels as channels
from rukopys.models.backends.torch_backend import TorchNetwork
from rukopys.synthesis.pages import PageGenerator
from rukopys.training.data.batches import ArrayBatch, TensorBatch
from rukopys.training.data.detector_targets import draw_targets
from rukopys.training.data.page_cache import PageCache
from rukopys.training.data.replay_pool import ReplayPool

logger = logging.getLogger(__name__)

_CROPS_PER_EPOCH_PAGE = 6
_GENERATED_PAGES_PER_EPOCH = 100
_WINDOWS_PER_GENERATED_PAGE = 2
_FOREIGN_FRACTION = 0.3  # of the windows that are not the dataset's
_SPREAD_PROBABILITY = 0.07
_MAX_VALIDATION_PAGES = 60
_POOL_MEMORY_FRACTION, _WINDOW_BYTES_PER_PIXEL = 0.15, 7


class BatchPlan(NamedTuple):
    """Each step loads `window_count` windows, and trains on `crop_count` crops of recent ones.

    Sizes are (width, height) in pixels; lines need more horizontal context.
    """

    window_size: tuple[int, int]
    window_count: int
    crop_size: tuple[int, int]
    crop_count: int


CPU_PLAN = BatchPlan((576, 448), 2, (448, 288), 6)
GPU_PLAN = BatchPlan((704, 704), 3, (512, 512), 20)


@dataclass
class DetectorTask:
    """`generators` may repeat one to weight it. `foreign` pages follow other box conventions."""

    side: int
    real: PageCache
    validation: PageCache
    generators: Sequence[PageGenerator] = ()
    foreign: Sequence[PageCache] = ()
    plan: BatchPlan = CPU_PLAN
    pool: ReplayPool | None = None

    @property
    def epoch_size(self) -> int:
        generated_count = _GENERATED_PAGES_PER_EPOCH if self.generators else 0
        return _CROPS_PER_EPOCH_PAGE * (len(self.real) + generated_count)

    def generate_batches(self, rng: Generator) -> Iterator[ArrayBatch]:
        for windows in batched(self._generate_windows(rng), self.plan.window_count):
            yield {key: np.stack([window[key] for window in windows]) for key in windows[0]}

    def prepare_batch(self, batch: TensorBatch, device: torch.device) -> TensorBatch:
        self.pool = self.pool or ReplayPool(self._get_pool_capacity(device), batch, device)
        self.pool.add_windows(batch)
        crops = self.pool.sample_crops(self.plan.crop_count, self.plan.crop_size)
        image = vary_colors(crops["image"]).to(memory_format=torch.channels_last)
        return {key: tensor.float() for key, tensor in crops.items()} | {"image": image}

    def compute_loss(self, network: nn.Module, batch: TensorBatch, progress: float) -> Tensor:
        line_logits, attributes = network(batch["image"])
        map_count = line_logits.shape[1]  # a detector may have no rule maps
        line_mask = batch["line_masks"].repeat_interleave(2, 1)[:, :map_count]
        line_targets = batch["lines"][:, :map_count] / 255
        line_loss = binary_cross_entropy_with_logits(line_logits, line_targets, line_mask)
        *weights, block_weights = batch["weights"].unbind(1)
        block_loss = binary_cross_entropy_with_logits(
            attributes[:, channels.BLOCK_LOGITS],
            batch["blocks"],
            block_weights[:, None] * (1 + batch["blocks"]),
        )
        expected = batch["lengths"]
        errors = (attributes[:, : expected.shape[1]] - expected).abs()
        x_heights = expected[:, channels.LOG_X_HEIGHT].exp()
        type_logits, types = attributes[:, channels.TYPE_LOGITS], batch["types"].long()
        terms = (
            errors[:, channels.LOG_X_HEIGHT],
            0.7 * errors[:, channels.MARGINS].mean(1) / x_heights,
            0.25 * cross_entropy(type_logits, types, reduction="none"),
        )
        attribute_loss = (torch.stack(terms) * torch.stack(weights)).sum(0).mean()
        return 5 * map_count * line_loss + 6 * block_loss + 10 * attribute_loss

    def validate_network(self, network: nn.Module) -> Metrics:
        """`error` is 1 minus an IoU-weighted F1, which keeps improving after F1 has converged."""
        detector = Detector(TorchNetwork(network), self.side)
        ious, box_count = [], 0
        for page in self.validation.load_subsample(_MAX_VALIDATION_PAGES):
            predicted = detector.detect_layout(page.rgb).boxes
            expected = [annotation.box for annotation in page.annotations]
            ious += [iou for *_, iou in match_boxes(expected, predicted)]
            box_count += len(predicted) + len(expected)
        box_count = max(box_count, 1)
        return {"error": 1 - 2 * sum(ious) / box_count, "f1": 2 * len(ious) / box_count}

    def _get_pool_capacity(self, device: torch.device) -> int:
        if device.type != "cuda":
            return 200
        pool_bytes = _POOL_MEMORY_FRACTION * torch.cuda.get_device_properties(device).total_memory
        return min(5000, int(pool_bytes / _WINDOW_BYTES_PER_PIXEL / np.prod(self.plan.window_size)))

    def _generate_windows(self, rng: Generator) -> Iterator[ArrayBatch]:
        real_fraction = _CROPS_PER_EPOCH_PAGE * len(self.real) / self.epoch_size
        generated_pages = self._generate_pages(rng)
        while True:
            is_dataset = rng.random() < real_fraction
            is_foreign = bool(self.foreign) and rng.random() < _FOREIGN_FRACTION
            is_foreign &= not (is_dataset and self.generators)
            if self.generators and not (is_dataset or is_foreign):
                page = next(generated_pages)
                window = sample_window(page, rng, self.plan.window_size, log_zoom_sigma=0.16)
            else:
                cache = (
                    self.foreign[int(rng.integers(len(self.foreign)))] if is_foreign else self.real
                )
                window = self._sample_real_window(cache, rng)
            image = np.ascontiguousarray(window.rgb.transpose(2, 0, 1))
            yield {"image": image, **draw_targets(window, is_foreign)._asdict()}

    def _generate_pages(self, rng: Generator) -> Iterator[PageSample]:
        previous = None
        while True:
            generator = self.generators[int(rng.integers(len(self.generators)))]
            try:
                page = generator.generate_page(rng, self.side)
            except (ValueError, cv2.error) as error:  # one degenerate page must not end a long run
                logger.debug("skipped a generated page: %s", error)
                continue
            is_spread = previous and rng.random() < _SPREAD_PROBABILITY
            sample = join_pages(previous, page, rng) if previous and is_spread else page
            previous = page
            yield from [sample] * _WINDOWS_PER_GENERATED_PAGE

    def _sample_real_window(self, cache: PageCache, rng: Generator) -> PageSample:
        page = cache[int(rng.integers(len(cache)))]
        if rng.random() < _SPREAD_PROBABILITY:
            page = join_pages(page, cache[int(rng.integers(len(cache)))], rng)
        window = sample_window(page, rng, self.plan.window_size, log_zoom_sigma=0.22)
        if rng.random() < 0.2:
            window = add_show_through(window, rng)
        return replace(window, rgb=recolor_page(window.rgb, rng))
