"""A Lambda handler: charges each order and records it in MySQL, once however often it comes."""

import json
import logging
import os
import time
from contextlib import closing
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import boto3
import pymysql  # type: ignore[import]
from pymysql.constants import ER  # type: ignore[import]

REQUEUE_DELAYS = [120, 240, 480, 900]
CONFLICT_WAITS = [0.1, 0.2, 0.4]  # The last is a cool-off before giving up.

# boto3 reads AWS_ENDPOINT_URL by itself only from 1.28.
sqs = boto3.resource("sqs", endpoint_url=os.environ.get("AWS_ENDPOINT_URL"))
queue = sqs.Queue(os.environ["QUEUE_URL"])
dlq = sqs.Queue(os.environ["DLQ_URL"])


def charge(order: dict[str, Any]) -> int:
    """The payment service's status, or 504 if it gave none."""
    body = json.dumps({"order": order["id"], "amount": order["amount"]}).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": order["id"]}
    try:
        with urlopen(Request(os.environ["PAYMENT_URL"] + "/charges", body, headers), timeout=5):
            return 200
    except HTTPError as error:
        return error.code
    except (OSError, HTTPException):
        return 504


def connect() -> pymysql.Connection:
    return pymysql.connect(
        host=os.environ["MYSQL_HOST"],
        port=int(os.environ["MYSQL_TCP_PORT"]),
        user=os.environ["MYSQL_USER"],
        password=os.environ["MYSQL_PWD"],
        database=os.environ["MYSQL_DATABASE"],
        read_timeout=60,  # Longer than the server's 50 s lock wait.
    )


def record(db: pymysql.Connection, order: dict[str, Any]) -> None:
    """A conflict repeats the whole transaction."""
    for wait in CONFLICT_WAITS:
        try:
            cursor = db.cursor()
            cursor.execute("INSERT INTO orders (id, amount) VALUES (%(id)s, %(amount)s)", order)
            cursor.execute("UPDATE totals SET amount = amount + %(amount)s WHERE id = 1", order)
            return db.commit()
        except pymysql.Error as error:
            if error.args[0] == ER.DUP_ENTRY:
                return  # An earlier delivery recorded it.
            if error.args[0] not in (ER.LOCK_DEADLOCK, ER.LOCK_WAIT_TIMEOUT):
                raise
            db.rollback()
            time.sleep(wait)
    raise pymysql.OperationalError("the conflict did not clear")


def process(message: dict[str, Any]) -> None:
    """Returns once the message is done with, or is safe in a queue again."""
    order = json.loads(message["body"])
    retries = order.get("retry_count", 0)
    status = charge(order)
    if status == 200:
        try:
            with closing(connect()) as db:
                record(db, order)
        except pymysql.Error:
            queue.Message(message["receiptHandle"]).change_visibility(VisibilityTimeout=120)
            raise
    elif (status >= 500 or status == 429) and retries < len(REQUEUE_DELAYS):
        body = json.dumps({**order, "retry_count": retries + 1})
        queue.send_message(MessageBody=body, DelaySeconds=REQUEUE_DELAYS[retries])
    else:
        logging.error("giving up on %s: status %d", order["id"], status)
        dlq.send_message(MessageBody=message["body"])


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    """Lambda keeps the records that are listed. The queue dead-letters one that always fails."""
    failures = []
    for message in event["Records"]:
        try:
            # Running out of time would fail the whole batch, finished records included.
            if context.get_remaining_time_in_millis() < 10_000:
                raise TimeoutError("no time to start on this record")
            process(message)
        except Exception as error:
            logging.warning("%s failed: %r", message["messageId"], error)
            failures.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": failures}
