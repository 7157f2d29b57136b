"""Polls again at once after a failed receive."""

from sound import Worker


class Wrong(Worker):
    def recover(self, error):
        print("SQS trouble:", error)


Wrong().run()
