"""Memory over a window of features."""

import torch
from torch import Tensor, nn

from mobile_vla.models.config import MemoryConfig


class Memory(nn.Module):
    """An LSTM, run afresh over each window. A window ends at the present, so neither direction sees ahead."""

    def __init__(self, config: MemoryConfig, feature_size: int) -> None:
        super().__init__()
        self._directions = 2 if config.bidirectional else 1
        self.size = self._directions * config.hidden_size + feature_size
        self.lstm = nn.LSTM(
            feature_size,
            config.hidden_size,
            config.layers,
            batch_first=True,
            bidirectional=config.bidirectional,
        )

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, feature) to (batch, size): each direction's last state, and the present feature."""
        _, (states, _) = self.lstm(windows)
        return torch.cat([*states[-self._directions :], windows[:, -1]], dim=1)
