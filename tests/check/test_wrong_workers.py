"""Each way in which real workers fail has a worker in tests/wrong, and mishap catches it."""

import pytest
from support import ROOT, run, run_file

WRONG = ROOT / "tests/wrong"
SOUND = "python3 sound.py"

PAID = {"name": "o1", "body": {"id": "o1", "amount": 5}}
BY_CARD = {"name": "o1", "body": {"id": "o1", "amount": 5, "card": "c1"}}
INVALID = {"name": "o1", "body": {"id": "o1", "amount": -5}}
FIFO = {"main": {"dlq": "dlq", "fifo": True}}


def orders(count, **fields):
    return [{"name": "o${n}", "body": {"id": "o${n}", "amount": 5, **fields}, "count": count}]


def setup(*messages, **keys):
    return {
        "dir": str(WRONG),
        "schema": str(WRONG / "schema.sql"),
        "services": ["payment"],
        "messages": list(messages),
        "limit": "35m",  # The longest that the sound worker needs is 29 minutes.
        **keys,
    }


def function(handler):
    return {"lambda": {"runtime": "python", "handler": f"handlers.{handler}"}}


def explore(scenario, folder, *args):
    return run(scenario, folder, "--out", folder / "found", *args, command="explore")


def assert_same_as_cold(copied, scenario, folder, *args, **options):
    cold = run(scenario, folder, *args, "--restart", **options)
    assert copied.verdicts == cold.verdicts and "use --restart" not in copied.output
    assert all("starts were copies" in str(result["notes"]) for result in copied.scenarios)


def finding(scenario, folder, placements, check):
    """The file that explore writes for the defect. It fails wherever it is run from."""
    sweep = explore(scenario, folder, "-k", placements, "-v")
    assert sweep.status == 1 and check in sweep.checks, sweep.output
    assert_same_as_cold(sweep, scenario, folder, "-k", placements, command="explore")

    elsewhere = folder / "elsewhere"
    elsewhere.mkdir()
    for path in sorted((folder / "found").iterdir()):
        replay = run_file(path, folder, cwd=elsewhere)
        assert replay.status == 1, replay.output
        if check in replay.checks:
            return path
    pytest.fail(f"no file that was written fails {check}:\n{sweep.output}")


# The worker, the check that catches it, the placements to try, and the set-up.
FOUND_BY_EXPLORE = [
    ("repeats_statement", "partial", "deadlock on sql: UPDATE", setup(PAID)),
    ("leaks_connection", "stuck", "deadlock x10 on sql: UPDATE", setup(PAID)),
    ("poll_loop_dies", "stuck", "500 on sqs: ReceiveMessage", setup(PAID)),
    ("polls_without_timeout", "stuck", "hang on sqs: ReceiveMessage", setup(PAID)),
    ("outlasts_visibility", "doubled", "slow on sql: INSERT INTO ledger", setup(PAID, workers=2)),
    ("uncapped_backoff", "invalid", "503 x10 on http", setup(BY_CARD)),
    ("resets_count", "stuck", "503 for good on http", setup(BY_CARD, limit="2h")),
    ("redrives_for_ever", "stuck", "503 for good on http", setup(BY_CARD, limit="2h")),
    ("never_pauses", "storm", "QueueDoesNotExist", setup(PAID)),
    ("keeps_demoted_writer", "stuck", "read_only on sql: UPDATE", setup(PAID)),
    ("deletes_on_sigterm", "lost", "sigterm on sql: UPDATE", setup(PAID)),
    ("resends_on_sigterm", "doubled", "sigterm on sql: UPDATE", setup(BY_CARD)),
    ("resends_write", "doubled", "lost_reply on sql: INSERT INTO ledger", setup(PAID)),
    ("retries_commit", "lost", "disconnect on sql: COMMIT", setup(PAID)),
    ("skips_rollback", "partial", "lock_wait on sql: UPDATE", setup(PAID)),
    ("skips_rollback_claims_last", "doubled", "lock_wait on sql: UPDATE", setup(PAID)),
    ("reuses_dedup_id", "lost", "503 on http", setup({**BY_CARD, "dedup": "o1"}, queues=FIFO)),
    (
        "ignores_failed_entries",
        "lost",
        "partial on sqs",
        setup(INVALID, {**PAID, "name": "o2", "body": {**PAID["body"], "id": "o2"}}),
    ),
]


@pytest.mark.parametrize(
    "worker, check, placements, scenario", FOUND_BY_EXPLORE, ids=[c[0] for c in FOUND_BY_EXPLORE]
)
def test_explore_finds_the_defect(tmp_path, worker, check, placements, scenario):
    path = finding({**scenario, "worker": f"python3 {worker}.py"}, tmp_path, placements, check)
    run_file(path, tmp_path, "--worker", SOUND).passed()


def test_explore_finds_a_handler_that_hides_failures(tmp_path):
    scenario = setup(PAID, **function("hides_failures"))
    path = finding(scenario, tmp_path, "disconnect on sql: UPDATE", "lost")
    path.write_text(path.read_text().replace("handlers.hides_failures", "handlers.sound"))
    run_file(path, tmp_path).passed()


SLOW_O2 = {"sql": "INSERT INTO ledger * o2", "fail": "slow", "wait": "20s"}

# The worker, the expectation that catches it, and the scenario.
FOUND_BY_A_SCENARIO = [
    (
        "rolls_back_to_savepoint",
        "delays",
        setup(
            PAID,
            faults=[{"sql": "UPDATE totals", "fail": "deadlock"}],
            expect={"delays": ["100ms"]},
        ),
    ),
    (
        "beats_after_delete",
        "visibility",
        setup(*orders(2), faults=[SLOW_O2], expect={"visibility": {"o1": [], "o2": ["30s"]}}),
    ),
    (
        "dies_of_heartbeat",
        "restarts",
        setup(
            *orders(2),
            faults=[SLOW_O2, {"sqs": "ChangeMessageVisibility", "fail": "MessageNotInflight"}],
            expect={"restarts": 0},
        ),
    ),
    (
        "redrives_for_ever",
        "redrives",
        setup(
            BY_CARD,
            faults=[{"http": "payment", "fail": 503, "times": 15}],
            expect={"redrives": "..2"},
            limit="2h",
        ),
    ),
]


@pytest.mark.parametrize(
    "worker, check, scenario", FOUND_BY_A_SCENARIO, ids=[c[0] for c in FOUND_BY_A_SCENARIO]
)
def test_a_scenario_finds_the_defect(tmp_path, worker, check, scenario):
    args = ["--worker", f"python3 {worker}.py"]
    wrong = run(scenario, tmp_path, *args, "-v")
    assert wrong.status == 1 and check in wrong.checks, wrong.output
    assert_same_as_cold(wrong, scenario, tmp_path, *args)
    run(scenario, tmp_path, "--worker", SOUND).passed()


def test_an_exit_is_put_down_to_the_failure_and_not_to_the_call_that_it_cut_short(tmp_path):
    (scenario,) = [case[2] for case in FOUND_BY_A_SCENARIO if case[0] == "dies_of_heartbeat"]
    result = run(scenario, tmp_path, "--worker", "python3 dies_of_heartbeat.py")
    assert "after a failed ChangeMessageVisibility" in result.only["warnings"][0]


def test_an_exit_after_a_refused_login_names_the_connect(tmp_path):
    refused = {"connect": "mysql", "fail": "too_many_connections"}
    login = (
        "import os, pymysql; "
        "pymysql.connect(host=os.environ['MYSQL_HOST'], port=int(os.environ['MYSQL_TCP_PORT']), "
        "user=os.environ['MYSQL_USER'], password=os.environ['MYSQL_PWD']).close()"
    )
    worker = f'python3 -c "{login}" && exec {SOUND}'
    result = run(setup(PAID, faults=[refused], worker=worker), tmp_path)
    assert "status 1 after a failed MySQL connect," in result.only["warnings"][0]


def test_a_scenario_finds_a_handler_that_breaks_the_order_of_a_group(tmp_path):
    scenario = setup(
        *orders(3),
        queues=FIFO,
        faults=[{"sql": "INSERT INTO ledger * o2", "fail": "disconnect"}],
        expect={"query": {"SELECT GROUP_CONCAT(order_id ORDER BY id) FROM ledger": "o1,o2,o3"}},
    )
    wrong = run({**scenario, **function("carries_on")}, tmp_path, "-v")
    assert_same_as_cold(wrong, {**scenario, **function("carries_on")}, tmp_path)
    assert wrong.checks == {"query", "reordered"} and "o1,o3,o2" in wrong.output, wrong.output
    run({**scenario, **function("sound")}, tmp_path).passed()


def test_explore_finds_nothing_in_values_that_differ_by_nature(tmp_path):
    schema = [str(WRONG / "schema.sql"), str(WRONG / "invoices.sql")]
    scenario = setup(*orders(2), worker="python3 sound_invoices.py", schema=schema)
    sweep = explore(scenario, tmp_path).passed()
    assert any("line_notes" in placement["name"] for placement in sweep.scenarios)


def test_every_wrong_worker_is_tested():
    tested = {case[0] for case in FOUND_BY_EXPLORE + FOUND_BY_A_SCENARIO}
    assert tested == {path.stem for path in WRONG.glob("*.py")} - {
        "sound",
        "sound_invoices",
        "handlers",
    }
