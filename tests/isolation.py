"""Runs programs in a network of their own that has only loopback, so that they can reach no one and no one them."""

import shutil
import subprocess

import pytest

_UNSHARE = ["unshare", "--map-root-user", "--net"]


def isolated(script):
    """The command line that runs a shell script there."""
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*_UNSHARE, "true"]).returncode:
        pytest.skip("needs unshare, ip and network namespaces")
    return [*_UNSHARE, "bash", "-ec", f"ip link set lo up\n{script}"]
