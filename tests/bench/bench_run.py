"""`run` and `explore` on the reference worker: a large suite, a long chain, many messages."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from common import medians, row, seconds
from support import MISHAP, ROOT, environment, run, run_file

FAULTS = [
    {"sql": "UPDATE totals", "fail": "deadlock", "times": 2},
    {"sql": "INSERT INTO orders", "fail": "lock_wait"},
    {"sql": "COMMIT", "fail": "lost_reply"},
    {"http": "payment", "fail": 503},
    {"sqs": "DeleteMessage", "fail": 500},
]


def orders(count: int) -> list[dict[str, Any]]:
    return [{"count": count, "body": {"eventDetail": {"id": "o${n}", "amount": 5}}}]


def suite(folder: Path) -> None:
    bundled = medians(3, lambda: seconds(lambda: run_file(ROOT / "scenarios", folder).passed()))[0]
    count = len(run_file(ROOT / "scenarios", folder).scenarios)
    row(f"The {count} bundled scenarios", f"{bundled:.2f} s", "", "under 2 s", bundled < 2)

    scenarios = {f"s{n}": {"faults": [FAULTS[n % len(FAULTS)]]} for n in range(1000)}
    scenario = {"messages": orders(1), "scenarios": scenarios}
    rate = 1000 / seconds(lambda: run(scenario, folder, "--jobs", 2).passed())
    row("A suite of 1,000, two jobs", f"{rate:.0f} a second", "", "50 a second", rate >= 50)

    chain = {"faults": [{"http": "payment", "fail": 503, "times": "always"}]}
    chains = {f"s{n}": {**chain, "expect": {"redrives": 2}} for n in range(21)}
    results = run({"messages": orders(1), "scenarios": chains}, folder, "--jobs", 1).passed()
    ms = sorted(result["wall_ms"] for result in results.scenarios)[10]
    row("The full redrive chain", f"{ms} ms", "", "under 100 ms", ms < 100)


def many_messages(folder: Path, count: int) -> tuple[float, float]:
    """Wall seconds, and the peak MB of the largest process."""
    path = folder / "many.json"
    faults = [{"sql": "UPDATE totals", "fail": "deadlock", "chance": 0.001}]
    expect = {"rows": {"orders": count}}
    path.write_text(json.dumps({"messages": orders(count), "faults": faults, "expect": expect}))
    start = time.perf_counter()
    process = subprocess.Popen([MISHAP, "run", path], env=environment(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def scale(folder: Path) -> None:
    small, large = (many_messages(folder, count) for count in (10_000, 100_000))
    row(
        "One scenario of 100,000 messages, with its fault-free run",
        f"{large[0]:.0f} s, {large[1]:.0f} MB",
        f"10,000 take {small[0]:.1f} s, {small[1]:.0f} MB",
        "no faster growth than the work, within 10%",
        all(big <= 11 * little for big, little in zip(large, small)),
    )


def explore(folder: Path) -> None:
    start = time.perf_counter()
    tried = len(run({"messages": orders(1)}, folder, command="explore").passed().scenarios)
    row("explore, reference worker", f"{tried} placements in {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for measure in (suite, explore, scale):
            measure(Path(name))
