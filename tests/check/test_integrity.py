"""lost, doubled and partial: what they catch, and what they must not mistake for a bug."""

import pytest
from support import run
from support.workers import orders, with_worker

SCHEMA = """
    CREATE TABLE seen (id VARCHAR(9) PRIMARY KEY);
    CREATE TABLE ledger (n INT AUTO_INCREMENT PRIMARY KEY, id VARCHAR(9), amount INT, note TEXT);
    CREATE TABLE totals (n INT PRIMARY KEY, amount INT, last VARCHAR(9));
    CREATE TABLE failures (id VARCHAR(9), cause TEXT);
    INSERT INTO totals VALUES (1, 0, NULL);
"""
PRELUDE = """
LEDGER = "INSERT INTO ledger (id, amount) VALUES (%(id)s, %(amount)s)"
TOTALS = "UPDATE totals SET amount = amount + %(amount)s"
def once(order, *statements):
    try:
        transact(order, "INSERT INTO seen VALUES (%(id)s)", *statements)
        return True
    except Exception as error:
        if error.args[0] != 1062:
            raise
def swallow(step, *arguments):
    try:
        step(*arguments)
    except Exception:
        pass
"""
DEADLOCK = {"sql": "UPDATE totals", "fail": "deadlock"}
LOST_COMMIT = {"sql": "COMMIT", "fail": "lost_reply"}
LOST_PAYMENT = {"http": "payment", "fail": "lost_reply"}
FEW_RECEIVES = {"main": {"dlq": "dlq", "max_receives": 2}}


def judge(folder, handler, *faults, **keys):
    """Runs a worker whose handler is one expression of `o`, the order."""
    source = f"{PRELUDE}work(lambda o: ({handler}), 10)"
    return run(with_worker(folder, source, SCHEMA, faults=faults, **keys), folder)


@pytest.mark.parametrize(
    "handler, fault, check, words",
    [
        ("swallow(once, o, LEDGER, TOTALS)", DEADLOCK, "lost", "o1 was deleted, but its row in"),
        ("once(o, LEDGER), swallow(transact, o, TOTALS)", DEADLOCK, "partial", "totals.amount is"),
        ("pay(o), swallow(once, o, TOTALS)", DEADLOCK, "partial", "did not try again"),
        ("swallow(pay, o)", {"http": "payment", "fail": 503}, "lost", "never happened"),
        ("transact(o, LEDGER)", LOST_COMMIT, "doubled", "ledger has a row too many"),
        ("transact(o, TOTALS)", LOST_COMMIT, "doubled", "totals.amount is"),
        ("pay(o)", LOST_PAYMENT, "doubled", "accepted 2 times in place of 1"),
        ("pay(o, key=os.urandom(8).hex())", LOST_PAYMENT, "doubled", "Idempotency-Key"),
        ("pay(o)", {"http": "payment", "fail": "slow"}, "doubled", "delivered again"),
    ],
)
@pytest.mark.parametrize("count", [1, 3])
def test_wrong_effects_are_caught_and_put_down_to_their_message(
    tmp_path, handler, fault, check, words, count
):
    result = judge(tmp_path, handler, fault, messages=orders(count))
    assert result.checks == {check}, result.output
    message = result.only["failures"][0]["message"]
    assert message.startswith("o1 ") and words in message


@pytest.mark.parametrize(
    "handler, fault",
    [
        ("once(o, LEDGER, TOTALS)", LOST_COMMIT),
        ("pay(o, key=o['id'])", LOST_PAYMENT),
        ("pay(o, '/orders/' + o['id'], method='PUT')", LOST_PAYMENT),
        ("pay(o, method='GET')", LOST_PAYMENT),
        # The retried order now comes last.
        ("once(o, LEDGER, TOTALS + ', last = %(id)s')", DEADLOCK),
        ("once(o, TOTALS, 'INSERT INTO ledger (amount) SELECT amount FROM totals')", DEADLOCK),
        # Values that differ by nature, in columns whose types do not say so.
        ("once(o, 'INSERT INTO ledger (id, note) VALUES (%(id)s, UUID())', TOTALS)", DEADLOCK),
        ("once(o, f'INSERT INTO ledger (amount) VALUES ({time.time()})', TOTALS)", DEADLOCK),
        (
            "once(o, LEDGER, 'INSERT INTO failures VALUES (%(id)s, LAST_INSERT_ID())', TOTALS)",
            DEADLOCK,
        ),
    ],
)
def test_a_sound_worker_raises_no_alarm(tmp_path, handler, fault):
    judge(tmp_path, handler, fault, messages=orders(3)).passed()


def test_a_column_that_varies_does_not_hide_a_doubled_row(tmp_path):
    handler = "transact(o, 'INSERT INTO ledger (id, note) VALUES (%(id)s, UUID())')"
    assert judge(tmp_path, handler, LOST_COMMIT, messages=orders(2)).checks == {"doubled"}


def test_dead_letters_may_have_all_their_rows_or_none(tmp_path):
    """o1 never commits. o2 does, but is never deleted. Only a total shows which is which."""
    faults = [
        {"sql": "UPDATE totals * 10", "fail": "deadlock", "times": "always"},
        {"sqs": "DeleteMessage", "fail": 500, "times": 3},
    ]
    handler = "once(o, TOTALS)"
    keys = {"messages": orders(3), "queues": FEW_RECEIVES, "ignore": ["seen"]}
    judge(tmp_path, handler, *faults, **keys, expect={"dlq": 2}).passed()


@pytest.mark.parametrize(
    "handler, checks",
    [
        ("once(o, LEDGER), transact(o, TOTALS)", set()),
        ("once(o, LEDGER) and transact(o, TOTALS)", {"partial"}),
    ],
)
def test_a_dead_letter_with_some_of_its_rows_must_get_the_rest_when_redriven(
    tmp_path, handler, checks
):
    faults = [{**DEADLOCK, "times": 1}, {"sqs": "DeleteMessage", "fail": 500, "times": 1}]
    faults = faults if checks else [{**DEADLOCK, "times": 2}]
    result = judge(tmp_path, handler, *faults, queues=FEW_RECEIVES, expect={"dlq": 1})
    assert result.checks == checks, result.output


FAN_OUT = """
import uuid
def send(job):
    sqs("SendMessage", MessageBody=json.dumps(job))
def handle(job):
    if "part" not in job:
        for part in "ab" if once(job) else "":
            send(dict(id=job["id"], part=part, trace=str(uuid.uuid4())))
    elif job.get("tries") == 2:
        raise RuntimeError("out of tries")
    else:
        try:
            pay(job["part"], key=job["part"])
        except OSError:
            {on_failure}
work(handle)
"""


@pytest.mark.parametrize(
    "on_failure, checks",
    [
        ("raise", set()),
        ("send({**job, 'tries': job.get('tries', 0) + 1})", set()),
        ("send({**job, 'tries': 2}) if job['part'] == 'a' else None", {"partial"}),
    ],
)
def test_a_dead_follow_up_is_redriven_as_it_was_first_sent(tmp_path, on_failure, checks):
    source = PRELUDE + FAN_OUT.format(on_failure=on_failure)
    faults = [{"http": "payment", "fail": 503, "times": "always"}]
    scenario = with_worker(tmp_path, source, SCHEMA, faults=faults, queues=FEW_RECEIVES)
    result = run(scenario, tmp_path)
    assert result.checks == checks, result.output
    assert all("a later redrive went through" in line for line in result.only["warnings"])


def test_a_dead_letter_does_not_excuse_another_messages_loss(tmp_path):
    faults = [
        {"http": "payment", "path": "/o1", "fail": 503, "times": "always"},
        {**DEADLOCK, "times": 1},
    ]
    handler = "pay(o, '/' + o['id'], method='GET'), swallow(once, o, LEDGER, TOTALS)"
    result = judge(tmp_path, handler, *faults, messages=orders(3), queues=FEW_RECEIVES)
    assert result.checks == {"lost"}
    assert result.only["failures"][0]["message"].startswith("o2 was deleted")


@pytest.mark.parametrize("recorded", ["%(id)s", "NULL"])
def test_a_failure_table_is_as_good_as_a_dlq(tmp_path, recorded):
    source = f"""{PRELUDE}
def handle(order):
    try:
        once(order, LEDGER, TOTALS)
    except Exception:
        transact(order, "INSERT INTO failures VALUES ({recorded}, 'gave up')")
work(handle)
"""
    scenarios = {"declared": {"failure_tables": ["failures"]}, "not declared": {}}
    scenario = with_worker(
        tmp_path, source, SCHEMA, messages=orders(2), faults=[DEADLOCK], scenarios=scenarios
    )
    statuses = [s["status"] for s in run(scenario, tmp_path).scenarios]
    assert statuses == ["passed", "failed"]


def test_each_table_and_route_is_a_failure_of_its_own_that_ignore_can_name(tmp_path):
    handler = "transact(o, LEDGER, TOTALS), pay(o)"
    result = judge(tmp_path, handler, LOST_PAYMENT)
    assert len(result.only["failures"]) == 3 and "ignore:" not in result.output
    assert "extra in ledger: n=2, id=o1, amount=5, note=NULL" in result.output
    ignore = ["ledger", "totals.amount", "payment/charges"]
    judge(tmp_path, handler, LOST_PAYMENT, ignore=ignore).passed()


def test_the_same_order_sent_twice_is_one_effect_whichever_copy_makes_it(tmp_path):
    handler = "once(o, LEDGER, TOTALS), pay(o, key=o['id'])"
    judge(tmp_path, handler, DEADLOCK, messages=orders(2) + orders(1)).passed()


@pytest.mark.parametrize("careful", [True, False])
def test_a_send_to_another_queue_may_repeat_but_not_go_missing(tmp_path, careful):
    send = "lambda: sqs('SendMessage', 'OUT_QUEUE_URL', MessageBody=o['id'])"
    faults = [{"sqs": "SendMessage", "fail": "lost_reply" if careful else 500}]
    handler = f"({send})()" if careful else f"swallow({send})"
    result = judge(tmp_path, handler, *faults, queues={"main": {}, "out": {}}, messages=orders(2))
    assert result.checks == (set() if careful else {"lost"}), result.output


def test_two_workers_that_outlast_the_visibility_timeout_are_caught_with_no_fault(tmp_path):
    handler = "time.sleep(40), transact(o, LEDGER)"
    queues = {"main": {"dlq": "dlq", "max_receives": 2}}
    assert judge(tmp_path, handler, workers=2, queues=queues).checks == {"doubled"}


def test_a_poison_message_whose_dead_letter_goes_missing_is_lost(tmp_path):
    handler = "swallow(lambda: sqs('SendMessage', 'DLQ_URL', MessageBody=json.dumps(o)))"
    result = judge(tmp_path, handler, {"sqs": "SendMessage", "fail": 500}, allow=["vacuous"])
    assert result.checks == {"lost"} and "it has no dead letter" in result.output


@pytest.mark.parametrize("count", [1, 3])
def test_a_token_request_is_no_effect(tmp_path, count):
    handler = "pay({}, '/oauth/token'), pay(o, key=o['id'])"
    fault = {"http": "payment", "path": "/charges", "fail": "crash_after"}
    judge(tmp_path, handler, fault, messages=orders(count)).passed()


def test_a_charge_for_an_order_that_needs_none_is_doubled(tmp_path):
    source = f"""{PRELUDE}
def handle(order):
    try:
        transact(order, "SELECT * FROM seen")
        paid = order["id"] == "o1"
    except Exception:
        paid = False
    paid or pay(order)
work(handle)
"""
    fault = {"sql": "FROM seen", "fail": "disconnect"}
    scenario = with_worker(tmp_path, source, SCHEMA, messages=orders(2), faults=[fault])
    assert run(scenario, tmp_path).checks == {"doubled"}


@pytest.mark.parametrize(
    "renew, fault, check",
    [("swallow(transact, o, {})", DEADLOCK, "lost"), ("transact(o, {})", LOST_COMMIT, "doubled")],
)
def test_a_date_that_is_not_the_time_of_the_run_is_a_value(tmp_path, renew, fault, check):
    """The worker makes its own table, so where the date began is known only after start-up."""
    source = f"""{PRELUDE}
transact({{}}, "CREATE TABLE IF NOT EXISTS totals (n INT PRIMARY KEY, due DATE)",
         "INSERT IGNORE INTO totals VALUES (1, '2001-01-01')")
work(lambda o: {renew.format("'UPDATE totals SET due = due - INTERVAL 1 MONTH'")})
"""
    skip = {"skip": 1} if fault is LOST_COMMIT else {}
    assert run(with_worker(tmp_path, source, faults=[{**fault, **skip}]), tmp_path).checks == {
        check
    }


def test_a_deduplicated_twin_excuses_nothing(tmp_path):
    twin = {"body": {"id": "o1"}, "dedup": "same"}
    keys = {"messages": [twin, twin], "queues": {"main": {"fifo": True}}}
    result = judge(tmp_path, "swallow(pay, o)", {"http": "payment", "fail": 503}, **keys)
    assert result.checks == {"lost"}


def test_small_numbers_in_a_batch_do_not_confuse_messages(tmp_path):
    messages = [{"body": {"id": n, "amount": 2}} for n in (1, 2, 3)]
    handler = "pay({'quantity': 1, 'amount': 2}, key=f'charge:{o[\"id\"]}'), once(o, TOTALS)"
    judge(tmp_path, handler, {**LOST_PAYMENT, "skip": 1}, messages=messages).passed()


@pytest.mark.parametrize("marks, checks", [("'failed'", set()), ("'processing'", {"lost"})])
def test_a_status_column_can_mark_failures(tmp_path, marks, checks):
    source = f"""{PRELUDE}
def handle(order):
    try:
        pay(order)
        status = "paid"
    except OSError:
        status = {marks}
    transact(order, f"UPDATE jobs SET status = '{{status}}' WHERE id = %(id)s")
work(handle)
"""
    schema = "CREATE TABLE jobs (id CHAR(2) PRIMARY KEY, status TEXT);"
    schema += "INSERT INTO jobs VALUES ('o1', 'processing'), ('o2', 'processing')"
    keys = {"faults": [{"http": "payment", "fail": 503}], "failure_tables": ["jobs.status=failed"]}
    result = run(with_worker(tmp_path, source, schema, messages=orders(2), **keys), tmp_path)
    assert result.checks == checks, result.output


def test_messages_that_an_action_sends_are_checked_too(tmp_path):
    send = "python3 -c \"from workerkit import *; sqs('SendMessage', MessageBody='{}')\""
    keys = {"messages": [], "actions": [{"at": "1s", "run": send}]}
    handler = "swallow(transact, o, 'UPDATE totals SET amount = 1')"
    assert judge(tmp_path, handler, DEADLOCK, **keys).status == 1


@pytest.mark.parametrize("tries, status", [(9, 0), (1, 1)])
def test_a_relay_gets_time_to_send_what_its_message_left(tmp_path, tries, status):
    source = f"""
        import threading
        def relay(order):
            for _ in range({tries}):
                time.sleep(40)
                try:
                    return sqs("SendMessage", "OUT_QUEUE_URL", MessageBody=str(order["id"]))
                except OSError:
                    pass
        work(lambda order: threading.Thread(target=relay, args=[order], daemon=True).start())
    """
    keys = {"messages": [{"body": {"id": 42}}], "queues": {"main": {}, "out": {}}}
    faults = [{"sqs": "SendMessage", "fail": 500, "times": tries // 2 + 1}]
    assert run(with_worker(tmp_path, source, faults=faults, **keys), tmp_path).status == status


@pytest.mark.parametrize("drops, checks", [(False, set()), (True, {"partial", "doubled"})])
@pytest.mark.parametrize(
    "fault", [{"sqs": "SendMessage", "fail": 500}, {"sql": "DELETE", "fail": "deadlock"}]
)
def test_an_outbox_that_fills_in_an_outage_gets_time_to_empty(tmp_path, fault, drops, checks):
    source = f"""{PRELUDE}
import threading
def relay():
    with connect(autocommit=True) as db, db.cursor() as cursor:
        cursor.execute("SELECT id FROM outbox WHERE NOT is_dropped ORDER BY id")
        for (id,) in cursor.fetchall():
            try:
                sqs("SendMessage", "OUT_QUEUE_URL", MessageBody=json.dumps(dict(id=id)))
                cursor.execute("DELETE FROM outbox WHERE id = %s", id)
            except Exception:
                {drops} and cursor.execute("UPDATE outbox SET is_dropped = 1")
                return
def keep_relaying():
    while True:
        time.sleep(20)
        relay()
threading.Thread(target=keep_relaying, daemon=True).start()
work(lambda order: once(order, "INSERT INTO outbox VALUES (%(id)s, 0)"))
"""
    schema = SCHEMA + "CREATE TABLE outbox (id VARCHAR(9) PRIMARY KEY, is_dropped BOOL);"
    keys = {"messages": orders(2), "queues": {"main": {}, "out": {}}}
    scenario = with_worker(tmp_path, source, schema, faults=[{**fault, "times": "always"}], **keys)
    result = run(scenario, tmp_path)
    assert result.checks == checks, result.output


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_row_that_waits_to_be_replaced_in_its_table_gets_time(tmp_path, gives_up):
    source = f"""{PRELUDE}
import threading
def advance():
    with connect() as db, db.cursor() as cursor:
        cursor.execute("SELECT id FROM stages WHERE stage = 'queued'")
        for (id,) in cursor.fetchall():
            cursor.execute("DELETE FROM stages WHERE id = %s", id)
            cursor.execute("INSERT INTO stages VALUES (%s, 'done')", id)
        db.commit()
def keep_advancing():
    while True:
        time.sleep(20)
        advance() if {gives_up} else swallow(advance)
threading.Thread(target=keep_advancing, daemon=True).start()
work(lambda order: once(order, "INSERT INTO stages VALUES (%(id)s, 'queued')"))
"""
    schema = SCHEMA + "CREATE TABLE stages (id CHAR(9), stage CHAR(9), PRIMARY KEY (id, stage));"
    faults = [{"sql": "DELETE", "fail": "deadlock", "times": "always"}]
    scenario = with_worker(tmp_path, source, schema, faults=faults, messages=orders(2))
    result = run(scenario, tmp_path, "--restart")
    assert result.status == gives_up, result.output


def test_a_message_may_be_dead_lettered_between_two_stages(tmp_path):
    source = f"""{PRELUDE}
import threading
def second_stage():
    while True:
        reply = sqs("ReceiveMessage", "NEXT_QUEUE_URL", WaitTimeSeconds=20)
        for message in reply.get("Messages", []):
            try:
                transact(json.loads(message["Body"]), TOTALS)
                sqs("DeleteMessage", "NEXT_QUEUE_URL", ReceiptHandle=message["ReceiptHandle"])
            except Exception:
                pass
threading.Thread(target=second_stage, daemon=True).start()
work(lambda o: (once(o, LEDGER), sqs("SendMessage", "NEXT_QUEUE_URL", MessageBody=json.dumps(o))))
"""
    queues = {"main": {}, "next": {"dlq": "dlq", "max_receives": 2}}
    keys = {"queues": queues, "faults": [{**DEADLOCK, "times": 2}], "expect": {"dlq": 1}}
    run(with_worker(tmp_path, source, SCHEMA, **keys), tmp_path).passed()


@pytest.mark.parametrize("cancels", [True, False])
def test_a_slow_call_that_lands_after_its_cancellation_is_undone(tmp_path, cancels):
    source = f"""{PRELUDE}
def handle(order):
    try:
        pay(order)
    except OSError:
        {cancels} and pay(order, "/refunds")
        transact(order, "INSERT INTO failures VALUES (%(id)s, 'gave up')")
work(handle)
"""
    keys = {
        "services": {"payment": {"routes": {"POST /refunds": {"undoes": "POST /charges"}}}},
        "faults": [{"http": "payment", "path": "/charges", "fail": "slow"}],
        "failure_tables": ["failures"],
    }
    result = run(with_worker(tmp_path, source, SCHEMA, **keys), tmp_path)
    assert result.checks == (set() if cancels else {"partial"}), result.output
