"""A plain MuJoCo room, independent of the project's simulator. Run: python tests/other_room.py POLICY EPISODES"""

import argparse
import math
import os
from collections import Counter, namedtuple

os.environ.setdefault("MUJOCO_GL", "egl")

import mujoco
import numpy as np

COLOURS = {"red": "0.8 0.1 0.1", "green": "0.1 0.65 0.15", "blue": "0.1 0.2 0.8", "yellow": "0.9 0.8 0.1"}
HALF_ROOM, RADIUS, REACH = 3.0, 0.18, 1.0  # metres
MAX_SPEED, MAX_TURN, TIME_LIMIT, TICK = 0.5, 1.0, 60.0, 0.02  # m/s, rad/s, s, s
Thing = namedtuple("Thing", "colour kind x y yaw size")  # size is a ball's radius or half a box's edge

# The camera has a Raspberry Pi v2 lens, 0.22 m up and tilted 5 degrees down: it sees the floor from 0.49 m.
ROOM = """<mujoco>
  <compiler angle="radian"/>
  <visual><quality shadowsize="1024" offsamples="0"/><headlight ambient=".35 .35 .35" diffuse=".2 .2 .2"/></visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".9 .9 .9" rgb2=".7 .7 .72" width="32" height="192"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".62 .58 .52" rgb2=".48 .45 .41" width="128" height="128"/>
    <texture name="plaster" type="cube" builtin="flat" rgb1=".85 .83 .78" mark="random" markrgb=".78 .76 .71"
             random=".2" width="128" height="128"/>
    <material name="floor" texture="tiles" texrepeat="6 6" specular="0"/>
    <material name="wall" texture="plaster" specular="0"/>
  </asset>
  <worldbody>
    <light pos="1 -1 5" dir="-.2 .2 -1" cutoff="60" exponent="1" diffuse=".5 .48 .45"/>
    <light pos="-2 2 3" dir=".5 -.5 -1" cutoff="80" exponent="1" diffuse=".2 .2 .22" castshadow="false"/>
    <geom type="plane" size="{half} {half} .5" material="floor"/>
    {geoms}
    <body mocap="true"><camera name="front" pos=".1 0 .22" xyaxes="0 -1 0 .0872 0 .9962" fovy="48.8"/></body>
  </worldbody>
</mujoco>"""


def gap(thing, x, y):
    """Distance from a point to the thing's footprint."""
    dx, dy = x - thing.x, y - thing.y
    if thing.kind == "ball":
        return max(math.hypot(dx, dy) - thing.size, 0)
    c, s = math.cos(thing.yaw), math.sin(thing.yaw)
    return math.hypot(max(abs(c * dx + s * dy) - thing.size, 0), max(abs(c * dy - s * dx) - thing.size, 0))


def lay_out(rng):
    """Four things, the target first, with room to drive between them, and the robot's (x, y, heading)."""
    colours, kinds = rng.permutation(list(COLOURS)).tolist(), rng.permutation(["box", "ball"]).tolist()
    names = [(colours[0], kinds[0]), (colours[0], kinds[1]), (colours[1], kinds[0])]
    names.append((colours[2], kinds[rng.integers(2)]))
    while True:
        things = [
            Thing(*n, *rng.uniform(-2.3, 2.3, 2), rng.uniform(0, math.pi), rng.uniform(0.12, 0.25)) for n in names
        ]
        x, y = rng.uniform(-2.3, 2.3, 2)
        apart = all(math.hypot(a.x - b.x, a.y - b.y) >= 1.2 for i, a in enumerate(things) for b in things[:i])
        if apart and gap(things[0], x, y) >= 2.0 and all(gap(t, x, y) >= 0.6 for t in things):
            return things, (x, y, rng.uniform(-math.pi, math.pi))


def build(things):
    out = HALF_ROOM + 0.05
    walls = [(out, 0, 0.05, out), (-out, 0, 0.05, out), (0, out, out, 0.05), (0, -out, out, 0.05)]
    geoms = [f'<geom type="box" pos="{x} {y} .75" size="{w} {d} .75" material="wall"/>' for x, y, w, d in walls]
    for t in things:
        shape = f'type="{"box" if t.kind == "box" else "sphere"}" size="{t.size} {t.size} {t.size}"'
        geoms.append(f'<geom {shape} pos="{t.x} {t.y} {t.size}" euler="0 0 {t.yaw}" rgba="{COLOURS[t.colour]} 1"/>')
    return mujoco.MjModel.from_xml_string(ROOM.format(half=HALF_ROOM, geoms="".join(geoms)))


def run_episode(policy, seed):
    """Return "arrived", or the cause of failure."""
    things, (x, y, yaw) = lay_out(np.random.default_rng(seed))
    target, model = things[0], build(things)
    data = mujoco.MjData(model)
    session = policy.start(f"go to the {target.colour} {target.kind}")
    elapsed = 0.0
    with mujoco.Renderer(model, height=240, width=320) as renderer:
        while elapsed <= TIME_LIMIT + 1e-6:
            data.mocap_pos[0], data.mocap_quat[0] = (x, y, 0), (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))
            mujoco.mj_forward(model, data)
            renderer.update_scene(data, camera="front")
            decision = session.step(renderer.render())
            if decision.done:
                if gap(target, x, y) <= REACH:
                    return "arrived"
                return "stopped at another object" if any(gap(t, x, y) <= REACH for t in things) else "stopped too far"
            vx, vy, turn = decision.twist.linear_x, decision.twist.linear_y, decision.twist.angular_z
            if not np.isfinite([vx, vy, turn, decision.duration]).all() or decision.duration <= 0:
                return "invalid command"
            scale = MAX_SPEED / max(math.hypot(vx, vy), MAX_SPEED)
            vx, vy, turn = vx * scale, vy * scale, min(max(turn, -MAX_TURN), MAX_TURN)
            ticks = math.ceil(decision.duration / TICK)
            dt = decision.duration / ticks
            for _ in range(ticks):
                elapsed += dt
                if elapsed > TIME_LIMIT + 1e-6:
                    break
                c, s = math.cos(yaw + turn * dt / 2), math.sin(yaw + turn * dt / 2)
                x, y, yaw = x + (c * vx - s * vy) * dt, y + (s * vx + c * vy) * dt, yaw + turn * dt
                if max(abs(x), abs(y)) >= HALF_ROOM - RADIUS:
                    return "hit a wall"
                if any(gap(t, x, y) <= RADIUS for t in things):
                    return "hit the target" if gap(target, x, y) <= RADIUS else "hit another object"
    return "timed out"


if __name__ == "__main__":
    import mobile_vla

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", help="a shipped name, a folder or a URL")
    parser.add_argument("episodes", type=int, help="how many to run, with seeds from 0")
    args = parser.parse_args()
    policy = mobile_vla.load_policy(args.policy)
    endings = [run_episode(policy, seed) for seed in range(args.episodes)]
    for ending, count in Counter(endings).most_common():
        print(f"{ending}: {count}")
    print("failed seeds:", [seed for seed, ending in enumerate(endings) if ending != "arrived"])
