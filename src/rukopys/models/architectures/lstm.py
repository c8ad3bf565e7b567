"""The LSTM character language model."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rukopys.text.tokens import UNKNOWN_TOKEN


@dataclass(frozen=True)
class LstmConfig:
    embedding: int = 128
    hidden: int = 512
    layers: int = 2
    dropout: float = 0.1


class LstmStep(nn.Module):
    """The network in the form that decoding runs: one token per hypothesis."""

    def __init__(self, config: LstmConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(UNKNOWN_TOKEN + 1, config.embedding)
        self.lstm = nn.LSTM(
            config.embedding, config.hidden, config.layers, batch_first=True, dropout=config.dropout
        )
        self.head = nn.Linear(config.hidden, UNKNOWN_TOKEN + 1)

    def forward(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return (batch, 256) log-probabilities and the next (batch, 2 * layers * hidden) state."""
        hidden, cell = state.unflatten(1, (2, self.lstm.num_layers, -1)).movedim(0, 2).contiguous()
        outputs, next_state = self.lstm(self.embedding(tokens)[:, None], (hidden, cell))
        log_probs = self.head(outputs[:, 0]).log_softmax(-1)
        return log_probs, torch.stack(next_state).movedim(2, 0).flatten(1)


class LstmLanguageModel(nn.Module):
    def __init__(self, config: LstmConfig) -> None:
        super().__init__()
        self.config = config
        self.step = LstmStep(config)

    def forward(self, tokens: Tensor) -> Tensor:
        """Map (batch, length) tokens to (batch, length, 256) logits of each next token."""
        outputs, _ = self.step.lstm(self.step.embedding(tokens))
        return self.step.head(outputs).float()
