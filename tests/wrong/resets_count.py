"""Counts tries by the receive count, which starts again with each requeue."""

from sound import Worker


class Wrong(Worker):
    def retries_of(self, message, order):
        return int(message["Attributes"]["ApproximateReceiveCount"]) - 1


Wrong().run()
