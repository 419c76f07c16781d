"""Which views are put to the image-text model, and when. It takes longer than all the rest of a step."""

import math
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np
from numpy.typing import NDArray

from mobile_vla.policies.navigator.mapping.landmarks import Landmark, Snapshot
from mobile_vla.policies.navigator.perception.recognition import Recogniser

_URGENT, _WORTHWHILE, _SLIGHT = 0.25, 0.08, 0.02
"""The need for which a view is recognised: at once, after a pause, and when the robot stands to look."""
_PAUSE_S = 3.0


class RecognitionQueue:
    """One view at a time. On a robot it runs on a thread of its own, while later steps go on sensing obstacles."""

    def __init__(self, recogniser: Recogniser, interest: Callable[[Landmark], float]) -> None:
        self._recogniser, self._interest = recogniser, interest
        self._job: tuple[Snapshot, Future[NDArray[np.float32]]] | None = None
        self._begun_at_s = -math.inf
        self._studied: Landmark | None = None
        self.idle = True
        """Whether nothing that is worth waiting for is left."""

    def work(
        self, landmarks: list[Landmark], time_s: float, standing: bool, studied: Landmark | None, real_time: bool
    ) -> list[Landmark]:
        """Gives the landmarks that were recognised since the last call. The newest view of `studied` comes first."""
        recognised = self._collect()
        if self._job is None:
            snapshot, need = self._neediest(landmarks)
            if studied and studied is not self._studied and studied.last_snapshot:
                snapshot, need = studied.last_snapshot, math.inf
            self._studied = studied
            paused = time_s - self._begun_at_s > _PAUSE_S
            if snapshot and need > (_SLIGHT if standing else _WORTHWHILE if paused else _URGENT):
                masks = [sighting.mask for sighting in snapshot.sightings]
                self._job, self._begun_at_s = (
                    (snapshot, self._recogniser.submit(snapshot.rgb, masks, real_time)),
                    time_s,
                )
                recognised += self._collect()
        self.idle = self._job is None and self._neediest(landmarks)[1] <= _WORTHWHILE
        return recognised

    def _collect(self) -> list[Landmark]:
        if self._job is None or not self._job[1].done():
            return []
        (snapshot, embeddings), self._job = self._job, None
        for sighting, embedding in zip(snapshot.sightings, embeddings.result(), strict=True):
            sighting.landmark.add_embedding(embedding, sighting.quality, snapshot.pose)
            if sighting.landmark.snapshot is snapshot:
                sighting.landmark.snapshot, sighting.landmark.news = None, 0.0
            if sighting.landmark.last_snapshot is snapshot:
                sighting.landmark.last_snapshot = None
        return [sighting.landmark for sighting in snapshot.sightings]

    def _neediest(self, landmarks: list[Landmark]) -> tuple[Snapshot | None, float]:
        needs: dict[Snapshot | None, float] = {None: 0.0}
        for landmark in landmarks:
            if landmark.snapshot:
                need = self._interest(landmark) * math.sqrt(landmark.news)
                needs[landmark.snapshot] = math.hypot(needs.get(landmark.snapshot, 0.0), need)
        return max(needs.items(), key=lambda item: item[1])
