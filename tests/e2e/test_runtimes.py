"""Six runtimes, unmodified, on the virtual clock."""

import pytest
import runtimes
from support import run


@pytest.mark.parametrize("runtime", runtimes.COMMANDS)
def test_sleeps_timeouts_and_heartbeats_are_exact(runtime, tmp_path):
    with runtimes.neighbour(0.05) as url:
        runtimes.check(run(runtimes.scenario(runtime, url), tmp_path))
