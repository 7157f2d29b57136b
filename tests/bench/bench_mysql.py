"""sysbench point selects through the injector, beside HAProxy in TCP mode, to the same server."""

import re
import socket
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import cpu_seconds, medians, row
from databases import MARIADBD, outside_server
from serving import serving

ROUNDS = 5
SECONDS = 2
HAPROXY = """
defaults
  mode tcp
  timeout connect 5s
  timeout client 1m
  timeout server 1m
listen mysql
  bind fd@{fd}
  server mysql 127.0.0.1:{port}
"""


def sysbench(variables: dict[str, str], port: int, *args: str) -> str:
    command = ["sysbench", "oltp_point_select", "--table-size=10000", f"--mysql-port={port}"]
    for option, name in ("host", "HOST"), ("user", "USER"), ("password", "PWD"), ("db", "DATABASE"):
        command.append(f"--mysql-{option}={variables['MYSQL_' + name]}")
    return subprocess.run([*command, *args], check=True, capture_output=True, text=True).stdout


def compare(variables: dict[str, str], proxies: list[tuple[int, int]], threads: int) -> None:
    """Each proxy is a port and a pid."""
    costs: dict[int, list[float]] = {port: [] for port, _ in proxies}

    def rate(port: int, pid: int) -> float:
        before = cpu_seconds(pid)
        output = sysbench(variables, port, f"--threads={threads}", f"--time={SECONDS}", "run")
        count, per_second = re.findall(r"queries: +(\d+) +\(([\d.]+)", output)[0]
        costs[port].append((cpu_seconds(pid) - before) / int(count) * 1e6)
        return float(per_second)

    ours, theirs = medians(ROUNDS, *(partial(rate, *proxy) for proxy in proxies))
    our_cost, their_cost = (sum(samples) / ROUNDS for samples in costs.values())
    row(
        f"sysbench point selects through 20 rules, {threads} at a time",
        f"{ours:,.0f} a second, {our_cost:.1f} us of CPU each",
        f"HAProxy {theirs:,.0f} a second, {their_cost:.1f} us",
        "at least as fast",
        ours >= theirs,
    )


def main(folder: Path) -> None:
    with (
        outside_server(MARIADBD, folder) as outside,
        serving("--mysql-url", outside.url) as served,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        served.faults(
            *({"sql": f"UPDATE sbtest{n} SET k", "fail": "deadlock"} for n in range(10)),
            *({"sql": f"SELECT * FROM orders{n} WHERE", "fail": "lock_wait"} for n in range(10)),
        )
        sysbench(served.variables, outside.port, "prepare")
        (folder / "haproxy.cfg").write_text(HAPROXY.format(fd=listener.fileno(), port=outside.port))
        command = ["/usr/sbin/haproxy", "-db", "-f", str(folder / "haproxy.cfg")]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as haproxy:
            proxies = [
                (int(served.variables["MYSQL_TCP_PORT"]), served.pid),
                (listener.getsockname()[1], haproxy.pid),
            ]
            try:
                for threads in 1, 8:
                    compare(served.variables, proxies, threads)
            finally:
                haproxy.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
