"""Time and memory of `data from-video` on one minute and on ten, of a real walk played to and fro.

python -m scripts.video_cost FOLDER_OF_FRAMES. The models that word instructions are left out.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from mobile_vla.core.images import decode_image
from tests.video.tours import write_video

FRAME_RATE = 10

paths = sorted(Path(sys.argv[1]).iterdir())
for minutes in (1, 10):
    with tempfile.TemporaryDirectory() as folder:
        count, video = 60 * minutes * FRAME_RATE, Path(folder) / "walk.mp4"
        frames = (decode_image(path.read_bytes()) for path in islice(cycle(paths + paths[-2:0:-1]), count))
        write_video(video, frames, np.arange(count) / FRAME_RATE)
        command = [sys.executable, "-m", "mobile_vla", "data", "from-video", video, "--instruction", "walk"]
        started, process = time.perf_counter(), subprocess.Popen([*command, "--out", Path(folder) / "out"])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("The conversion failed.")
        print(
            f"{minutes} min: {time.perf_counter() - started:.0f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True
        )
