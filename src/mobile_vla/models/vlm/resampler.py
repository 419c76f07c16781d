"""A visual resampler: a few learned queries attend to the image tokens and take their place."""

import torch
from torch import Tensor, nn


class Resampler(nn.Module):
    def __init__(self, width: int, tokens_in: int, tokens_out: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(tokens_out, width))
        # Attention alone would forget where in the picture each token came from.
        self.places = nn.Parameter(0.5 * torch.randn(tokens_in, width))
        self.norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, max(width // 64, 1), batch_first=True)
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        keys = self.norm(tokens) + self.places
        gathered, _ = self.attention(self.queries.expand(len(tokens), -1, -1), keys, keys, need_weights=False)
        return gathered + self.mix(gathered)
