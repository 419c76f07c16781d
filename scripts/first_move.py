"""Whether a policy's first move turns towards a named thing, in the real frames of the indoor walk.

    python scripts/first_move.py POLICY FOLDER

Each frame is also asked in a mirror, so always turning one way scores 50%. The labels are model-labelled, from the
pictures alone, and hold only things that are clearly to one side.
"""

import sys
from pathlib import Path

import numpy as np

import mobile_vla
from mobile_vla.core.images import decode_image
from mobile_vla.core.policy import Policy

SIDES = {
    # frame: (on the left, on the right)
    0: ("poster, door", "cabinet"),
    8: ("door", "cabinet"),
    12: ("door", "cabinet"),
    20: ("sofa, plant", "poster"),
    24: ("sofa, plant", "black door"),
    28: ("plant", "black door"),
    36: ("table", "sofa"),
    40: ("chair", "sofa"),
    44: ("table, cup", ""),
    48: ("", "table, chair"),
    52: ("cabinet", "table"),
    56: ("radiator", "fruit basket, table"),
    64: ("radiator", "table"),
    68: ("radiator", "plastic bag"),
    72: ("window", "plastic bag"),
    80: ("chair", ""),
    88: ("", "cup, sofa"),
    96: ("plastic bag", ""),
    104: ("window", "door"),
    108: ("window", "door"),
    120: ("plastic bag", "sofa"),
    124: ("sofa, table", ""),
    128: ("table", ""),
    132: ("door", "sink"),
    136: ("", "sink"),
    140: ("poster", ""),
    144: ("", "microwave"),
    148: ("microwave", ""),
    152: ("", "coffee machine"),
    156: ("", "coffee machine, radiator"),
    160: ("sink", ""),
    164: ("dishwasher", ""),
    168: ("", "cup"),
    172: ("door", "cabinet"),
    176: ("", "poster"),
    180: ("", "poster"),
    188: ("sofa", "door"),
}
SECOND_HALF = 95


def heads_for(policy: Policy, folder: Path) -> dict[tuple[int, str, int], bool]:
    """By frame, thing, and -1 in the mirror."""
    right = {}
    for frame, sides in SIDES.items():
        rgb = decode_image((folder / "images" / f"{frame:04d}.jpg").read_bytes())
        for towards, things in zip((1, -1), sides, strict=True):
            for thing in filter(None, things.split(", ")):
                for mirror in (1, -1):
                    twist = policy.start(f"go to the {thing}").step(rgb[:, ::mirror]).twist
                    right[frame, thing, mirror] = twist.angular_z * towards * mirror > 0
    return right


if __name__ == "__main__":
    results = heads_for(mobile_vla.load_policy(sys.argv[1]), Path(sys.argv[2]))
    for name, frames in (("first half", range(SECOND_HALF)), ("second half", range(SECOND_HALF, 999)), ("all", SIDES)):
        chosen = [right for (frame, *_), right in results.items() if frame in frames]
        print(f"{name}: {sum(chosen)} of {len(chosen)}, {np.mean(chosen):.1%}")
    print("Missed:", sorted({key[:2] for key, right in results.items() if not right}))
