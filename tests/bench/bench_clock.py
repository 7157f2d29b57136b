"""Wall time for a virtual hour in each runtime: a sleep, with a heartbeat call every 30 s."""

import tempfile
from functools import partial
from pathlib import Path

import common
import runtimes
import support


def wall_seconds(runtime: str, pause: float, folder: Path) -> float:
    scenario = runtimes.scenario(runtime, "${HEARTBEAT_URL}", [pause])
    del scenario["scenarios"][runtime]["expect"]["calls"]
    return support.run(scenario, folder).passed().only["wall_ms"] / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for runtime in runtimes.COMMANDS:
            runs = [partial(wall_seconds, runtime, pause, Path(folder)) for pause in (3601, 1)]
            with_hour, without = common.medians(3, *runs)
            target = 4 if runtime == "java" else 1
            common.row(
                f"A virtual hour in {runtime}",
                f"{with_hour - without:.2f} s",
                f"the same scenario without that hour takes {without:.2f} s",
                f"under {target} s",
                with_hour - without < target,
            )


if __name__ == "__main__":
    main()
