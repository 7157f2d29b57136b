"""Reports of real runs, and the recipes of docs/ci.md."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from support.manual import as_installed, examples, save_examples
from support.results import VERSION_1
from support import ROOT, mishap, run

SUITE = """
messages: [{name: o1, body: {eventDetail: {id: o1, amount: 5}}}]
scenarios:
  deadlock:
    faults: [{sql: UPDATE totals, fail: deadlock, times: 2}]
    expect: {delays: [100ms, 200ms]}
  wrong on purpose:
    faults: [{sql: COMMIT, fail: deadlock}]
    expect: {delays: [1s]}
  outage:
    faults: [{http: payment, fail: 503}]
"""


def shell(script, folder):
    options = {"cwd": folder, "env": as_installed(), "capture_output": True, "text": True}
    return subprocess.run(["sh", "-ec", script], **options)


def without_times(path):
    return re.sub(
        r'"wall_ms": ?\d+|time="[\d.]+"|\d[\d.]*m?s(?= \(.* virtual)', "", path.read_text()
    )


def test_workflows_shards_merge_into_the_report_of_a_whole_run(tmp_path):
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios/orders.yaml").write_text(SUITE)
    jobs = yaml.safe_load(examples("ci.md")[".github/workflows/mishap.yml"])["jobs"]
    steps = [step.get("run", "") for job in jobs.values() for step in job["steps"]]
    run_shard, merge = [step for step in steps if step.startswith("mishap ")]

    def shard(number):
        return shell(run_shard.replace("${{ matrix.shard }}", str(number)), tmp_path).returncode

    first, second = jobs["scenarios"]["strategy"]["matrix"]["shard"]
    statuses = {shard(first)}
    assert "shard 2/2 is missing" in shell(merge, tmp_path).stderr
    assert statuses | {shard(second)} == {0, 1}
    assert shell(merge + " --json results.json", tmp_path).returncode == 1

    files = "--json whole/results.json --junit whole/junit.xml --html whole/report.html"
    assert "2 passed, 1 failed" in shell("mishap run scenarios " + files, tmp_path).stdout
    for name in ("results.json", "junit.xml", "report.html"):
        assert without_times(tmp_path / name) == without_times(tmp_path / "whole" / name)
    (coverage,) = json.loads((tmp_path / "results.json").read_text())["fault_coverage"]
    commit = next(site for site in coverage["sites"] if site["name"] == "sql: COMMIT")
    assert commit["hit"] == commit["failed"] == ["deadlock"] and "lost_reply" in commit["missed"]


def test_threshold_on_one_shard_is_refused(tmp_path):
    done = run(SUITE, tmp_path, "--shard", "1/2", "--min-fault-coverage", 50)
    assert done.status == 2 and "`mishap report`" in done.output


HOSTILE_WORKER = r"""
import os, sys, time, pymysql
sys.stdout.buffer.write(b"</pre>]]>\x1b[2J\xff\xfe\x00 \x1b[1;32mafter\x1b[0m the NUL\n")
sys.stdout.flush()
env = os.environ
database = pymysql.connect(host=env["MYSQL_HOST"], port=int(env["MYSQL_TCP_PORT"]),
                           user=env["MYSQL_USER"], password=env["MYSQL_PWD"])
try:
    database.query(b"SELECT 1 AS `<b>\x1b[2J\xff`")
except pymysql.Error:
    time.sleep(1e6)
"""


def test_any_bytes_of_a_real_run_stay_text(tmp_path):
    (tmp_path / "worker.py").write_text(HOSTILE_WORKER)
    scenario = {
        "worker": "python3 worker.py",
        "limit": "1m",
        "messages": [{"name": "<i>\x1b", "body": "</script>\u202e"}],
        "scenarios": {"<b>&\x1b[2J": {"faults": [{"sql": "SELECT 1", "fail": "deadlock"}]}},
    }
    done = run(
        scenario, tmp_path, "-v", "--junit", tmp_path / "x.xml", "--html", tmp_path / "x.html"
    )
    assert done.checks == {"stuck"} and "\x1b" not in done.output
    assert "</pre>]]>\\x1b[2J\ufffd\ufffd" in done.output and "after the NUL" in done.output
    assert "SELECT 1 AS `<b>\\x1b[2J\ufffd`" in done.output
    assert ElementTree.parse(tmp_path / "x.xml").find(".//testcase").get("name") == "<b>&\\x1b[2J"
    page = (tmp_path / "x.html").read_text()
    assert "<b>" not in page and "\x1b" not in page and page.count("</script>") == 2


# Workers with no SIGTERM handler. Each takes a branch for the way its one call went.
WORKERS = {
    "worker.py": """\
import http.client, os, time
connection = http.client.HTTPConnection(os.environ["PAYMENT_URL"].removeprefix("http://"))
connection.request("GET", "/")
if connection.getresponse().status == 200:
    print("paid")
else:
    print("refused")
time.sleep(1e6)
""",
    "worker.js": """\
function paid() {}
function refused() {}
require("http").get(process.env.PAYMENT_URL, (it) => (it.statusCode == 200 ? paid : refused)());
setInterval(() => {}, 1e9);
""",
    "worker.c": """\
#include <curl/curl.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, getenv("PAYMENT_URL"));
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    if (curl_easy_perform(curl) == CURLE_OK)
        puts("paid");
    else
        puts("refused");
    sleep(1000000);
}
""",
}

TWO_BRANCHES = """
worker: "false"
services: [payment]
messages: []
scenarios:
  paid: {expect: {calls: {payment: 1}}}
  refused: {faults: [{http: payment, fail: 503}]}
"""


@pytest.fixture
def recipe(tmp_path):
    save_examples("ci.md", tmp_path)
    for name, text in {**WORKERS, "scenarios.yaml": TWO_BRANCHES}.items():
        (tmp_path / name).write_text(text)

    def follow(name):
        done = shell(f". ./{name}", tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return follow


def test_coverage_py_data_survives(recipe):
    assert re.search(r"worker.py +7 +0 +100%", recipe("python-coverage.sh"))


def test_node_coverage_survives(recipe, tmp_path):
    recipe("node-coverage.sh")
    called = [
        function["functionName"]
        for path in (tmp_path / "coverage/tmp").iterdir()
        for script in json.loads(path.read_text())["result"]
        for function in script["functions"]
        if script["url"].endswith("/worker.js") and function["ranges"][0]["count"] > 0
    ]
    assert {"paid", "refused"} <= set(called)


def test_gcov_data_survives(recipe, tmp_path):
    recipe("gcov-coverage.sh")
    reached = re.findall(r'\d: *\d+: *puts\("(\w+)"', (tmp_path / "worker.c.gcov").read_text())
    assert reached == ["paid", "refused"]


def test_coverage_table_in_the_docs_is_as_printed():
    output = mishap("report", VERSION_1, "--fault-coverage").stdout
    table = next(part for part in output.split("\n\n") if part.startswith("Fault coverage"))
    assert table in (ROOT / "docs/ci.md").read_text()
