"""Keeps up the heartbeat of every message until the whole batch is done."""

from sound import Worker


class Wrong(Worker):
    def release(self, message):
        pass


Wrong().run()
