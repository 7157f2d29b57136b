"""Doubles the delay with no regard for SQS's limit of 900 s."""

from sound import Worker


class Wrong(Worker):
    def backoff(self, retries):
        return 120 * 2**retries


Wrong().run()
