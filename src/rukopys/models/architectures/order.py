"""The reading order network: an embedding for each pair of regions, refined by their rivals."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class OrderConfig:
    features: int
    width: int = 32
    rounds: int = 3


class PairBlock(nn.Module):
    """Each pair (i, j) sees the maxima over all pairs that share its i, and that share its j."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.pair, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.row, self.column = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width)

    def forward(self, pairs: Tensor) -> Tensor:
        normalized = self.norm(pairs)
        regions = self.row(normalized.amax(1)) + self.column(normalized.amax(0))
        first, second = regions.chunk(2, -1)
        return pairs + self.output((self.pair(normalized) + first[:, None] + second).relu())


class OrderNetwork(nn.Module):
    def __init__(self, config: OrderConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.layers = nn.Sequential(
            nn.Linear(config.features, width),
            nn.ReLU(),
            nn.Linear(width, width),
            *(PairBlock(width) for _ in range(config.rounds)),
        )
        self.head = nn.Linear(width, 2)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Map (n, n, features) to (n, n) logits that j comes right after i, and anywhere after."""
        successor, precedence = self.head(self.layers(features)).float().unbind(-1)
        return successor, precedence - precedence.T
