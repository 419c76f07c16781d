"""Corners followed from frame to frame, by OpenCV's optical flow."""

from dataclasses import dataclass

import cv2
import numpy as np

from mobile_vla.core.images import Image
from mobile_vla.video.patches import Patches

_CORNERS = 360
_SPACING = 7
_GRID = (3, 4)
_LONGEST_TRACK = 24
"""Frames. Old tracks are ended, which keeps the adjustment small."""
_ROUND_TRIP_PX = 0.7
_FLOW = {"winSize": (17, 17), "maxLevel": 3, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}


@dataclass(frozen=True)
class Sighting:
    ids: np.ndarray
    """Rising, and those that the last frame had come first."""
    pixels: np.ndarray


class Tracker:
    def __init__(self) -> None:
        self._contrast, self._orb = cv2.createCLAHE(2.0, (4, 4)), cv2.ORB.create(600, fastThreshold=8)
        self._grey: np.ndarray | None = None
        self._ids, self._ages, self._pixels = np.zeros(0, int), np.zeros(0, int), np.zeros((0, 2), np.float32)
        self._next_id, self._shift, self._patches = 0, np.zeros(2, np.float32), Patches()

    def see(self, rgb: Image) -> Sighting:
        plain = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        grey, smooth = self._contrast.apply(plain), cv2.GaussianBlur(plain.astype(np.float32), (0, 0), 1.0)
        if len(self._ids):
            pixels, held = self._follow(grey, self._pixels + self._shift)
            if held.mean() < 0.6 and (guess := self._guess_by_matching(grey)) is not None:
                pixels, held = max((pixels, held), self._follow(grey, guess), key=lambda attempt: attempt[1].sum())
            self._shift = np.median((pixels - self._pixels)[held], axis=0) if held.any() else 0 * self._shift
            self._pixels, alike = self._patches.match(smooth, pixels)
            self._ages = self._ages + 1
            # Ages are staggered by id, so that tracks which began together do not all end together.
            self._keep(held & alike & (self._ages <= _LONGEST_TRACK - self._ids % (_LONGEST_TRACK // 2)))
        self._grey, new = grey, self._patches.add(smooth, self._new_corners(grey))
        self._pixels, self._ages = np.concatenate([self._pixels, new]), np.pad(self._ages, (0, len(new)))
        self._ids, self._next_id = np.append(self._ids, self._next_id + np.arange(len(new))), self._next_id + len(new)
        return Sighting(self._ids, self._pixels)

    def forget(self, ids: np.ndarray) -> None:
        self._keep(~np.isin(self._ids, ids))

    def _keep(self, kept: np.ndarray) -> None:
        self._patches.keep(kept)
        self._ids, self._ages, self._pixels = self._ids[kept], self._ages[kept], self._pixels[kept]

    def _follow(self, grey: np.ndarray, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        there, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, self._pixels, guess.copy(), **_FLOW)  # type: ignore[call-overload]
        back, returned, _ = cv2.calcOpticalFlowPyrLK(grey, self._grey, there, there + self._pixels - guess, **_FLOW)  # type: ignore[call-overload]
        inside = ((there > 4) & (there < np.subtract(grey.shape[::-1], 5))).all(axis=1)
        agreed = np.linalg.norm(back - self._pixels, axis=1) < _ROUND_TRIP_PX
        return there, (found & returned).ravel().astype(bool) & inside & agreed

    def _guess_by_matching(self, grey: np.ndarray) -> np.ndarray | None:
        """For a turn too sudden for flow to find."""
        (old, old_looks), (new, new_looks) = (self._orb.detectAndCompute(each, None) for each in (self._grey, grey))  # type: ignore[arg-type]
        if min(len(old), len(new)) < 10:
            return None
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(old_looks, new_looks)
        pairs = np.array([(old[each.queryIdx].pt, new[each.trainIdx].pt) for each in matches], np.float32)
        warp = cv2.findHomography(pairs[:, 0], pairs[:, 1], cv2.RANSAC, 6.0)[0] if len(pairs) >= 10 else None
        return None if warp is None else cv2.perspectiveTransform(self._pixels[None], warp)[0].clip(-1e4, 1e4)

    def _new_corners(self, grey: np.ndarray) -> np.ndarray:
        """Each part of the picture gets its share, or a plain floor would have none, and the floor gives the scale."""
        free = np.full(grey.shape, 255, np.uint8)
        for x, y in self._pixels.round().astype(int).tolist():
            cv2.circle(free, (x, y), _SPACING, (0,), -1)
        size, found = np.floor_divide(grey.shape, _GRID), [self._pixels[:0]]
        cells = (self._pixels[:, ::-1] // size).astype(int)
        for cell in np.ndindex(_GRID):
            wanted = _CORNERS // np.prod(_GRID) - (cells == cell).all(axis=1).sum()
            (top, left), (bottom, right) = size * cell, size * np.add(cell, 1)
            if wanted > 3:
                part = np.s_[top:bottom, left:right]
                corners = cv2.goodFeaturesToTrack(grey[part], int(wanted), 0.02, _SPACING, mask=free[part], blockSize=5)
                found += [] if corners is None else [np.add(corners.reshape(-1, 2), (left, top), dtype=np.float32)]
        return np.concatenate(found)
