"""Run by LeRobot's own Python: `read SET OUT.npz`, or `write SET IN.npz`."""

import sys

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

CAMERA = "observation.images.front"


def read(root, arrays):
    dataset = LeRobotDataset("local/set", root, video_backend="pyav")
    frames = [dataset[index] for index in range(len(dataset))]
    images = [255 * frame[CAMERA].permute(1, 2, 0).numpy() for frame in frames]
    np.savez(
        arrays,
        images=images,
        actions=[frame["action"].numpy() for frame in frames],
        tasks=[frame["task"] for frame in frames],
    )


def write(root, arrays):
    given = np.load(arrays)
    features = {
        CAMERA: {
            "dtype": str(given["storage"]),
            "shape": given["images"].shape[2:],
            "names": ["height", "width", "channels"],
        },
        "action": {"dtype": "float32", "shape": given["actions"].shape[2:], "names": given["names"].tolist()},
    }
    dataset = LeRobotDataset.create(
        "local/set", 30, features=features, root=root, robot_type="lekiwi_client", video_backend="pyav"
    )
    for number, episode in enumerate(zip(given["images"], given["actions"], strict=True)):
        for image, action in zip(*episode, strict=True):
            dataset.add_frame({CAMERA: image, "action": action, "task": f"task {number}"})
        dataset.save_episode()
    dataset.finalize()


if __name__ == "__main__":
    {"read": read, "write": write}[sys.argv[1]](*sys.argv[2:])
