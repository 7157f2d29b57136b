"""The Python example's first four scenarios without mishap: pytest, moto's server and MariaDB.

bench_suite.py times this. It is as quick as such a suite reasonably gets: the servers start once,
MariaDB is tuned, triggers stand in for real lock conflicts, and long delays are divided by 120.
"""

import getpass
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import boto3
import pymysql
import pytest
from werkzeug import Response
from werkzeug.serving import make_server

EXAMPLE = Path(__file__).resolve().parents[2] / "scenarios/examples/python"

# SQS counts whole seconds, so the delays of 120, 240, 480 and 900 s become 1, 2, 4 and 7 s.
SCALED_WORKER = """
import worker

def scale(params, **_):
    for name in {"DelaySeconds", "VisibilityTimeout"} & set(params):
        params[name] //= 120

worker.sqs.meta.events.register("provide-client-params.sqs.*", scale)
worker.main()
"""

# MyISAM keeps the count of tries through a rollback.
FAIL_FIRST_TRIES = """
CREATE TRIGGER fault BEFORE UPDATE ON totals FOR EACH ROW BEGIN
    INSERT INTO tries VALUES (SYSDATE(3));
    IF (SELECT COUNT(*) FROM tries) <= {times} THEN
        DO SLEEP({wait});
        SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = {error};
    END IF;
END
"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(OSError, pymysql.OperationalError):
            if value := condition():
                return value
        time.sleep(0.02)
    raise TimeoutError


@pytest.fixture(scope="session")
def endpoint():
    port = free_port()
    with running(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)):
        wait_for(lambda: socket.create_connection(("127.0.0.1", port))).close()
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("db"), free_port()
    options = ["--no-defaults", f"--datadir={folder}", f"--user={getpass.getuser()}"]
    options += ["--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"]
    install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
    subprocess.run(install, check=True)
    listen = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
    with running("/usr/sbin/mariadbd", *options, *listen):
        yield wait_for(
            lambda: pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True)
        )


class Shop:
    """Fresh queues and tables, and a payment service."""

    def __init__(self, endpoint, database):
        self.sqs = boto3.client("sqs", endpoint_url=endpoint)
        self.queue, self.dlq = (
            self.sqs.create_queue(QueueName=f"{name}{time.time_ns()}")["QueueUrl"]
            for name in ("main", "dlq")
        )
        self.db = database.cursor()
        tables = (EXAMPLE / "schema.sql").read_text()
        tries = "CREATE TABLE tries (at DATETIME(3)) ENGINE=MyISAM"
        for statement in f"CREATE OR REPLACE DATABASE shop; USE shop; {tables} {tries}".split(";"):
            self.db.execute(statement)

        self.status, self.charges = 200, []
        self.payment = make_server("127.0.0.1", 0, self.charge)
        Thread(target=self.payment.serve_forever, daemon=True).start()
        self.variables = {
            "AWS_ENDPOINT_URL": endpoint,
            "QUEUE_URL": self.queue,
            "DLQ_URL": self.dlq,
            "DATABASE_URL": f"mysql://root@127.0.0.1:{database.port}/shop",
            "PAYMENT_URL": f"http://127.0.0.1:{self.payment.port}",
        }

    def charge(self, environ, start_response):
        self.charges.append(time.monotonic())
        return Response(status=self.status)(environ, start_response)

    def column(self, sql):
        self.db.execute(sql)
        return [value for value, in self.db.fetchall()]

    def work_until(self, condition):
        self.sqs.send_message(
            QueueUrl=self.queue, MessageBody=json.dumps({"id": "o1", "amount": 5})
        )
        with running(
            sys.executable, "-c", SCALED_WORKER, cwd=EXAMPLE, env=os.environ | self.variables
        ):
            wait_for(condition)


@pytest.fixture
def shop(endpoint, database):
    return Shop(endpoint, database)


def assert_gaps(times, least):
    """Real time allows only lower bounds."""
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    assert all(gap >= bound - 0.01 for gap, bound in zip(gaps, least, strict=True)), gaps


@pytest.mark.parametrize(
    "error, times, wait, gaps",
    [
        pytest.param(1213, 3, 0, [0.1, 0.2, 1.4], id="three deadlocks"),
        pytest.param(1205, 3, 50 / 120, [0.5, 0.6, 1.8], id="three lock waits"),
        pytest.param(1290, 1, 0, [1], id="operational error"),
    ],
)
def test_database_error(shop, error, times, wait, gaps):
    shop.db.execute(FAIL_FIRST_TRIES.format(error=error, times=times, wait=wait))
    shop.work_until(lambda: shop.column("SELECT amount FROM totals") == [5])
    assert_gaps([at.timestamp() for at in shop.column("SELECT at FROM tries")], gaps)
    assert len(shop.charges) == 2


def test_requeue_chain(shop):
    shop.status = 503
    shop.work_until(
        lambda: shop.sqs.receive_message(QueueUrl=shop.dlq, WaitTimeSeconds=1).get("Messages")
    )
    assert_gaps(shop.charges, [1, 2, 4, 7])
    assert shop.column("SELECT id FROM orders") == []
