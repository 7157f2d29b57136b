"""At SIGTERM hands its work back as new messages, though it keys charges by message id."""

import sys

from sound import Worker


class Wrong(Worker):
    def idempotency_key(self, message, order):
        return message["MessageId"]

    def terminate(self, number, frame):
        for message in self.in_hand.values():
            self.sqs("SendMessage", MessageBody=message["Body"])
            self.delete(message)
        sys.exit()


Wrong().run()
