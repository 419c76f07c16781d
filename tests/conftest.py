import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def recordings():
    if "MOBILE_VLA_RECORDINGS" not in os.environ:
        pytest.skip("MOBILE_VLA_RECORDINGS does not name a folder of real recordings")
    return Path(os.environ["MOBILE_VLA_RECORDINGS"])


@pytest.fixture(scope="session")
def towers(tmp_path_factory):
    from tests import tiny

    folder = tmp_path_factory.mktemp("towers")
    tiny.save_towers(folder)
    return folder


@pytest.fixture(scope="session")
def fp32():
    from mobile_vla.models.compute import Compute

    return Compute.choose("cpu", "fp32")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A few expert episodes of each suite."""
    from mobile_vla.sim.recording import record_suite
    from mobile_vla.sim.suites import Suite

    folder = tmp_path_factory.mktemp("simulated")
    record_suite(Suite.named("objects"), 4, folder / "objects")
    record_suite(Suite.named("detour"), 2, folder / "detour")
    return folder


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, towers, simulated, fp32):
    from mobile_vla.data.reading import Recordings
    from mobile_vla.training.trainer import train
    from tests import tiny

    out = tmp_path_factory.mktemp("run")
    train(tiny.grounded_config(towers), Recordings([simulated]), out, fp32)
    return out


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the real entry point in this process, in an empty folder. A traceback fails the test."""
    from mobile_vla.cli.app import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mobile_vla.cli.robots.interrupt_on_termination", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mobile-vla", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        code = stopped.value.code
        return SimpleNamespace(failed=bool(code), out=out, err=err + (code if isinstance(code, str) else ""))

    return run
