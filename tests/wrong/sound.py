"""A worker with no known defect. Each wrong worker in this folder overrides a little of it.

It charges an order's card, if it has one, and books the order once. It speaks to SQS without an
SDK so that it starts quickly.
"""

import json
import os
import queue
import signal
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import pymysql

QUEUE_URL = os.environ["QUEUE_URL"]
DLQ_URL = os.environ["DLQ_URL"]
LOCK_WAIT, DEADLOCK = 1205, 1213
CONNECTION_LOST = (2006, 2013)
MAX_RETRIES = 4
POOL_SIZE = 2


class Unavailable(Exception):
    """A call failed, and may do better later."""


class Rejected(Exception):
    """Trying again will not help."""


def post(url, body, headers, timeout):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=timeout)) as connection:
        try:
            connection.request("POST", "/", json.dumps(body).encode(), headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        except (OSError, HTTPException) as error:
            raise Unavailable(error)


def parse(message):
    order = json.loads(message["Body"])
    if order["amount"] <= 0:
        raise Rejected("the amount is not positive")
    return order


class Worker:
    sqs_timeout = 25
    autocommit = False

    def __init__(self):
        self.stopping = False
        self.in_hand = {}
        self.pool = queue.LifoQueue()
        for _ in range(POOL_SIZE):
            self.pool.put(None)  # Connected when first used.

    # SQS

    def sqs(self, action, url=QUEUE_URL, **parameters):
        headers = {
            "Content-Type": "application/x-amz-json-1.0",
            "X-Amz-Target": "AmazonSQS." + action,
        }
        status, body = post(url, {"QueueUrl": url, **parameters}, headers, self.sqs_timeout)
        if status != 200:
            raise Unavailable(f"{action}: {body.decode()}")
        return json.loads(body or "{}")

    def receive(self, url=QUEUE_URL, wait=20):
        reply = self.sqs(
            "ReceiveMessage",
            url,
            MaxNumberOfMessages=10,
            WaitTimeSeconds=wait,
            AttributeNames=["All"],
        )
        return reply.get("Messages", [])

    def hide(self, message, seconds):
        handle = message["ReceiptHandle"]
        self.sqs("ChangeMessageVisibility", ReceiptHandle=handle, VisibilityTimeout=seconds)

    def delete(self, message, url=QUEUE_URL):
        self.sqs("DeleteMessage", url, ReceiptHandle=message["ReceiptHandle"])

    def fifo_fields(self, message):
        group = message["Attributes"].get("MessageGroupId")
        fields = {"MessageGroupId": group, "MessageDeduplicationId": message["MessageId"]}
        return fields if group else {}

    def send_batch(self, url, entries):
        failed = self.sqs("SendMessageBatch", url, Entries=entries).get("Failed")
        if failed:
            raise Unavailable(f"SendMessageBatch: {failed}")

    def dead_letter(self, message):
        entry = {"Id": "0", "MessageBody": message["Body"], **self.fifo_fields(message)}
        self.send_batch(DLQ_URL, [entry])

    def backoff(self, retries):
        return min(120 * 2**retries, 900)

    def requeue(self, message, order, retries):
        body = json.dumps({**order, "retries": retries + 1})
        fifo = self.fifo_fields(message)
        if fifo:
            time.sleep(5)  # A FIFO queue takes no delay for one message.
        self.sqs("SendMessage", MessageBody=body, **fifo or {"DelaySeconds": self.backoff(retries)})

    # The database

    def connect(self):
        return pymysql.connect(
            host=os.environ["MYSQL_HOST"],
            port=int(os.environ["MYSQL_TCP_PORT"]),
            user=os.environ["MYSQL_USER"],
            password=os.environ["MYSQL_PWD"],
            database=os.environ["MYSQL_DATABASE"],
            autocommit=self.autocommit,
            read_timeout=70,
        )

    @contextmanager
    def connection(self):
        db = self.pool.get()
        try:
            db = db or self.connect()
            yield db
        except pymysql.Error:
            if db and not self.is_reusable(db):
                db = None
            raise
        finally:
            self.pool.put(db)

    def is_reusable(self, db):
        """After an error: no, since the server may have been demoted."""
        with suppress(pymysql.Error):
            db.close()
        return False

    def execute(self, db, sql, order):
        cursor = db.cursor()
        cursor.execute(sql, order)
        return cursor

    def claim(self, db, order):
        """False if an earlier delivery booked the order."""
        return self.execute(db, "INSERT IGNORE INTO booked VALUES (%(id)s)", order).rowcount == 1

    def write(self, db, order):
        self.execute(db, "INSERT INTO ledger (order_id, amount) VALUES (%(id)s, %(amount)s)", order)
        self.execute(db, "UPDATE totals SET amount = amount + %(amount)s", order)

    def commit(self, db):
        db.commit()

    def roll_back(self, db, error):
        db.rollback()

    def book(self, order):
        with self.connection() as db:
            for attempt in range(3):
                try:
                    if self.claim(db, order):
                        self.write(db, order)
                    return self.commit(db)
                except pymysql.OperationalError as error:
                    if error.args[0] not in (LOCK_WAIT, DEADLOCK):
                        raise
                    self.roll_back(db, error)
                    if attempt == 2:
                        raise
                    time.sleep(0.1 * 2**attempt)

    # One message

    def idempotency_key(self, message, order):
        return order["id"]

    def charge(self, message, order):
        headers = {"Idempotency-Key": self.idempotency_key(message, order)}
        charge = {"card": order["card"], "amount": order["amount"]}
        status, _ = post(os.environ["PAYMENT_URL"], charge, headers, timeout=5)
        if status != 200:
            raise Unavailable(f"payment: {status}")

    def retries_of(self, message, order):
        return order.get("retries", 0)

    def process(self, message):
        """Returns once the message may be deleted."""
        try:
            order = parse(message)
            if "card" in order:
                self.charge(message, order)
            self.book(order)
        except Rejected:
            self.dead_letter(message)
        except Unavailable:
            retries = self.retries_of(message, order)
            if retries < MAX_RETRIES:
                self.requeue(message, order, retries)
            else:
                self.dead_letter(message)

    def release(self, message):
        del self.in_hand[message["MessageId"]]

    def handle(self, message):
        try:
            self.process(message)
        except pymysql.Error as error:
            print("database trouble:", error, flush=True)
            self.release(message)
            self.hide(message, 120)
        else:
            self.release(message)
            self.delete(message)

    # The loop

    def beat(self, message):
        with suppress(Unavailable):
            self.hide(message, 30)

    def heartbeat(self, done):
        while not done.wait(12):
            for message in list(self.in_hand.values()):
                self.beat(message)

    def poll(self):
        messages = self.receive()
        if not messages:
            return
        self.in_hand = {message["MessageId"]: message for message in messages}
        done = threading.Event()
        threading.Thread(target=self.heartbeat, args=[done], daemon=True).start()
        try:
            for message in messages:
                self.handle(message)
        finally:
            done.set()

    def recover(self, error):
        print("SQS trouble:", error, flush=True)
        time.sleep(1)

    def loop(self):
        while not self.stopping:
            try:
                self.poll()
            except Unavailable as error:
                self.recover(error)

    def terminate(self, number, frame):
        self.stopping = True

    def run(self):
        signal.signal(signal.SIGTERM, self.terminate)
        self.loop()


if __name__ == "__main__":
    Worker().run()
