"""Time and peak memory of import, inspect and train on 500 and on 5,000 plain HDF5 episodes.

python scripts/data_scaling.py [options of train]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

FRAMES, SIZE = 18, 64


def write_episodes(folder, count):
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number in range(count):
        with h5py.File(folder / f"episode_{number}.h5", "w") as file:
            file["images"] = rng.integers(0, 256, (FRAMES, SIZE // 8, SIZE // 8, 3), np.uint8).repeat(8, 1).repeat(8, 2)
            file["actions"] = rng.uniform(-1, 1, (FRAMES, 3))
            file["language_instruction"] = f"go to door {number % 10}"


def measure(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "mobile_vla", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return f"{time.perf_counter() - started:.0f} s, {usage.ru_maxrss // 1024} MB"


for count in (500, 5000):
    with tempfile.TemporaryDirectory() as temporary:
        source, out = Path(temporary, "source"), Path(temporary, "out")
        write_episodes(source, count)
        print(count, "import", measure("data", "import", source, "--out", out / "episodes"), flush=True)
        print(count, "inspect", measure("data", "inspect", source), flush=True)
        print(
            count,
            "train",
            measure("train", "grounded", "--data", source, "--out", out / "run", *sys.argv[1:]),
            flush=True,
        )
