"""10,000 requests over 8 sessions against a served policy: errors, mixed histories, memory and overhead.

python scripts/server_load.py [POLICY]
"""

import io
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx
import PIL.Image

from mobile_vla import Twist, load_policy
from mobile_vla.core.images import decode_image
from mobile_vla.core.wire import WireDecision
from mobile_vla.serving.app import create_app, listen, server_for
from mobile_vla.sim.base import SimulatedBase
from mobile_vla.sim.suites import Suite

SESSIONS, REQUESTS, FRAMES, TIMED = 8, 10_000, 25, 300


class Timed:
    """Passes the model's own time back, in the decision's unused `command`."""

    def __init__(self, inner):
        self.inner, self.spec = inner, getattr(inner, "spec", None)

    def start(self, instruction):
        return Timed(self.inner.start(instruction))

    def step(self, rgb, context=None):
        started = time.perf_counter()
        decision = self.inner.step(rgb, context)
        return replace(decision, command=str(time.perf_counter() - started))


def serve(name, listener):
    server_for(create_app(Timed(load_policy(name)), name)).run([listener])


def scene(number):
    """An instruction, and 640x480 JPEGs of a turn on the spot."""
    base, jpegs = SimulatedBase(Suite.named("objects").world("evaluation", 0, number), "diff"), []
    base.move(Twist(angular_z=1.0))
    for _ in range(FRAMES):
        base.wait(0.4)
        PIL.Image.fromarray(base.observe().rgb).resize((640, 480)).save(buffer := io.BytesIO(), "JPEG")
        jpegs.append(buffer.getvalue())
    return base.world.goal.instruction, jpegs


def drive(client, instruction, jpegs, count):
    """Yields each decision with its round trip's time."""
    session = client.post("/v1/sessions", json={"instruction": instruction}).raise_for_status().json()["session_id"]
    for step in range(count):
        started = time.perf_counter()
        reply = client.post(f"/v1/sessions/{session}/step", content=jpegs[step % FRAMES]).raise_for_status()
        yield time.perf_counter() - started, WireDecision.model_validate_json(reply.content)


def main(name="default"):
    listener = listen("127.0.0.1", 0)
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(name, listener), daemon=True)
    server.start()
    client = httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=120, trust_env=False)
    scenes = [scene(number) for number in range(SESSIONS)]

    def megabytes():
        return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * 4096 // 10**6

    def decoding_s(jpeg):
        started = time.perf_counter()
        decode_image(jpeg)
        return time.perf_counter() - started

    beyond_model = [trip_s - float(decision.command) for trip_s, decision in drive(client, *scenes[0], TIMED)]
    overhead_s = statistics.median(beyond_model) - statistics.median(map(decoding_s, scenes[0][1] * 4))
    print(f"Median overhead beyond decoding and the model, one client: {1000 * overhead_s:.1f} ms")

    # The frames repeat, so once the window is full the answers repeat too. Each session alone gives the reference.
    alone = [[decision.twist for _, decision in drive(client, *each, 2 * FRAMES)] for each in scenes]
    memory = []

    def differing(number):
        count = 0
        for step, (_, decision) in enumerate(drive(client, *scenes[number], REQUESTS // SESSIONS)):
            count += decision.twist != alone[number][min(step, FRAMES + step % FRAMES)]
            if number == 0 and step % 250 == 249:
                memory.append(megabytes())
        return count

    with ThreadPoolExecutor(SESSIONS) as pool:
        mixed = sum(pool.map(differing, range(SESSIONS)))
    print(f"{REQUESTS} requests, none failed. {mixed} differ from the same session alone.")
    print(f"The server's memory after each fifth, in MB: {memory}")


if __name__ == "__main__":
    main(*sys.argv[1:])
