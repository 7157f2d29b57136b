"""Requeues under the order's id, as the producer sent it, so a FIFO queue drops the copy."""

import json

from sound import Worker


class Wrong(Worker):
    def fifo_fields(self, message):
        order = json.loads(message["Body"])
        return {**super().fifo_fields(message), "MessageDeduplicationId": order["id"]}


Wrong().run()
