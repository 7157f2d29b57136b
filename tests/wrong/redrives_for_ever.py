"""Gives whatever is in the DLQ a fresh start, however many it has had."""

import json

from sound import DLQ_URL, Worker


class Wrong(Worker):
    def poll(self):
        super().poll()
        for message in self.receive(DLQ_URL, wait=0):
            order = {**json.loads(message["Body"]), "retries": 0}
            self.sqs("SendMessage", MessageBody=json.dumps(order))
            self.delete(message, DLQ_URL)


Wrong().run()
