"""Waits for ever for SQS to answer."""

from sound import Worker


class Wrong(Worker):
    sqs_timeout = None


Wrong().run()
