"""A Lambda handler: charges each order and records it in MySQL, once however often it comes."""

import json
import logging
import os
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from sqlalchemy import create_engine, text
from sqlalchemy.exc import DBAPIError, IntegrityError

QUEUE_URL = os.environ["QUEUE_URL"]
MAX_RETRIES = 4
CONFLICTS = (1205, 1213)  # Lock wait timeout, deadlock.

# boto3 reads AWS_ENDPOINT_URL by itself only from 1.28.
sqs = boto3.client("sqs", endpoint_url=os.environ.get("AWS_ENDPOINT_URL"))
engine = create_engine(
    os.environ["DATABASE_URL"].replace("mysql:", "mysql+pymysql:", 1),
    connect_args={"read_timeout": 60},  # Longer than the server's 50 s lock wait.
)


class Rejected(Exception):
    """Trying again will not help."""


class Unavailable(Exception):
    """The payment service may do better later."""


def parse(body: str) -> dict[str, Any]:
    try:
        order = json.loads(body)
        if isinstance(order["id"], str) and isinstance(order["amount"], int):
            return order
    except (ValueError, KeyError, TypeError):
        pass
    raise Rejected("not an order")


def charge(order: dict[str, Any]) -> None:
    request = Request(
        os.environ["PAYMENT_URL"] + "/charges",
        json.dumps({"order": order["id"], "amount": order["amount"]}).encode(),
        {"Content-Type": "application/json", "Idempotency-Key": order["id"]},
    )
    try:
        urlopen(request, timeout=5).close()
    except HTTPError as error:
        raise (Unavailable if error.code >= 500 or error.code == 429 else Rejected)(error)
    except (OSError, HTTPException) as error:
        raise Unavailable(error)


def record(order: dict[str, Any]) -> None:
    """A conflict repeats the whole transaction. The last wait is a cool-off before giving up."""
    for attempt in range(3):
        try:
            with engine.begin() as db:
                db.execute(text("INSERT INTO orders (id, amount) VALUES (:id, :amount)"), order)
                db.execute(text("UPDATE totals SET amount = amount + :amount WHERE id = 1"), order)
            return
        except IntegrityError:
            return  # An earlier delivery recorded it.
        except DBAPIError as error:
            if error.orig.args[0] not in CONFLICTS:
                raise
            time.sleep(0.1 * 2**attempt)
            if attempt == 2:
                raise


def dead_letter(body: str, cause: Exception) -> None:
    logging.error("giving up on %s: %s", body, cause)
    sqs.send_message(QueueUrl=os.environ["DLQ_URL"], MessageBody=body)


def process(body: str) -> None:
    """Returns once the message is done with, or is safe in a queue again."""
    try:
        order = parse(body)
        charge(order)
        record(order)
    except Rejected as error:
        dead_letter(body, error)
    except Unavailable as error:
        retries = order.get("retry_count", 0)
        if retries >= MAX_RETRIES:
            return dead_letter(body, error)
        sqs.send_message(
            QueueUrl=QUEUE_URL,
            MessageBody=json.dumps({**order, "retry_count": retries + 1}),
            DelaySeconds=min(120 * 2**retries, 900),
        )


def finish(message: dict[str, Any]) -> bool:
    """False if Lambda must keep the message."""
    try:
        process(message["body"])
        return True
    except DBAPIError as error:
        logging.warning("database trouble: %s", error.orig)
        engine.dispose()  # After a failover the pool's connections lead to a read-only server.
        sqs.change_message_visibility(
            QueueUrl=QUEUE_URL, ReceiptHandle=message["receiptHandle"], VisibilityTimeout=120
        )
        return False


def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    failures = []
    for message in event["Records"]:
        try:
            # Running out of time would fail the whole batch, finished records included.
            if context.get_remaining_time_in_millis() > 10_000 and finish(message):
                continue
        except (BotoCoreError, ClientError) as error:
            logging.warning("SQS trouble: %s", error)
        failures.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": failures}
