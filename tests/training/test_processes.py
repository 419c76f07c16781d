import subprocess
import sys

import torch

from mobile_vla import load_policy
from mobile_vla.data.reading import Recordings
from mobile_vla.training.trainer import train
from tests import tiny
from tests.isolation import isolated


def test_two_launched_processes_learn_what_one_does_with_two_batches_a_step(towers, simulated, fp32, tmp_path):
    (tmp_path / "config.json").write_text(tiny.vlm_config(towers, "smolvlm", *tiny.steps(1)).model_dump_json())
    launch = (
        f"{sys.executable} -m accelerate.commands.launch --cpu --num_machines 2 --num_processes 2 "
        "--main_process_ip 127.0.0.1 --main_process_port 29500 --machine_rank $1 "
        f"-m mobile_vla train config.json --data {simulated} --out two --precision fp32"
    )
    script = (
        f"export GLOO_SOCKET_IFNAME=lo\nmachine() {{ RANK=$1 WORLD_SIZE=2 {launch}; }}\nmachine 1 &\nmachine 0\nwait $!"
    )
    subprocess.run(isolated(script), cwd=tmp_path, check=True, timeout=300)

    def weights(run):
        return torch.cat([each.flatten() for each in load_policy(run).network.trained_weights().values()])

    def alone(accumulate):
        config = tiny.vlm_config(towers, "smolvlm", f"accumulate={accumulate}", *tiny.steps(1))
        return weights(train(config, Recordings([simulated]), tmp_path / str(accumulate), fp32))

    together = weights(tmp_path / "two")
    assert (together - alone(2)).abs().mean() < (together - alone(1)).abs().mean() / 100
