"""The trained parts of perception: a dense head on the backbone's features, and a classifier of segments."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_CAMERA_CHANNELS = 5
_COARSE, _MIDDLE, _FINE, _EDGES = 128, 48, 32, 8
_EMBEDDING = 10


class Dense(NamedTuple):
    """Each is (batch, rows, columns) at half the frame's size, but for `embedding`. The first three are logits."""

    floor: Tensor
    free: Tensor
    objectness: Tensor
    log_depth: Tensor
    embedding: Tensor
    """(batch, channels, rows / 2, columns / 2). Pixels of one object lie within about 1 of each other."""


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class DenseHead(nn.Module):
    """A small decoder. The backbone says what is where, and a branch on the picture itself sharpens the edges."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, _COARSE)
        self.tell_camera = nn.Sequential(nn.Linear(_CAMERA_CHANNELS, 32), nn.ReLU(), nn.Linear(32, _COARSE))
        self.attend = nn.TransformerEncoderLayer(_COARSE, 4, 2 * _COARSE, 0.0, batch_first=True, norm_first=True)
        self.coarse = nn.ModuleList(
            nn.Sequential(_convolution(_COARSE, 64, 1), _convolution(64, 64), nn.Conv2d(64, _COARSE, 1))
            for _ in range(3)
        )
        self.enlarge = nn.Sequential(_convolution(_COARSE, 4 * _MIDDLE, 1), nn.PixelShuffle(2))
        self.middle = nn.Sequential(_convolution(_MIDDLE, _MIDDLE), nn.Conv2d(_MIDDLE, _FINE, 1))
        self.edges = _convolution(3, _EDGES, 4, 2)
        self.texture = _convolution(_EDGES, 16, 4, 2)
        self.merge = nn.Conv2d(16 + _CAMERA_CHANNELS, _FINE, 1)
        self.fine = nn.Sequential(_convolution(_FINE, _FINE), _convolution(_FINE, _FINE))
        self.pixels = nn.Sequential(nn.Conv2d(_FINE, 4 * 4, 1), nn.PixelShuffle(2))
        self.embed = nn.Conv2d(_FINE, _EMBEDDING, 1)

    def forward(self, features: Tensor, rgb: Tensor, camera: Tensor) -> Dense:
        """From (batch, rows, columns, channels) features, uint8 frames, and quarter-size `camera_channels`."""
        batch, rows, columns, _ = features.shape
        told = functional.interpolate(camera, (rows, columns), mode="bilinear").permute(0, 2, 3, 1)
        tokens = self.attend((self.project(features) + self.tell_camera(told)).flatten(1, 2))
        coarse = tokens.reshape(batch, rows, columns, -1).permute(0, 3, 1, 2)
        for block in self.coarse:
            coarse = coarse + block(coarse)
        texture = self.texture(self.edges(rgb.permute(0, 3, 1, 2) / 64 - 2))
        fine = functional.interpolate(self.middle(self.enlarge(coarse)), texture.shape[2:], mode="bilinear")
        fine = fine + self.merge(torch.cat([texture, camera], dim=1))
        fine = fine + self.fine(fine)
        floor, free, objectness, log_depth = self.pixels(fine).unbind(1)
        # The ray's direction keeps like objects in different places apart.
        embedding = torch.cat([self.embed(fine), camera[:, :2] / 2], dim=1)
        return Dense(2 * floor, 2 * free, 2 * objectness, log_depth / 4 + 0.6, embedding)


class SegmentClassifier(nn.Module):
    """From `Segment.description` to logits over categories."""

    mean: Tensor
    spread: Tensor

    def __init__(self, examples: Tensor, categories: int, hidden: int = 384, dropout: float = 0.3) -> None:
        super().__init__()
        self.register_buffer("mean", examples.mean(dim=0))
        self.register_buffer("spread", examples.std(dim=0) + 1e-3)
        self.layers = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(examples.shape[1], hidden),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(hidden, categories),
        )

    def forward(self, descriptions: Tensor) -> Tensor:
        return self.layers((descriptions - self.mean) / self.spread)
