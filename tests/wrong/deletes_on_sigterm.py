"""Exits at SIGTERM, and on the way out a `finally` deletes the message that it had not finished."""

import sys

import pymysql
from sound import Unavailable, Worker


class Wrong(Worker):
    def terminate(self, number, frame):
        sys.exit()

    def handle(self, message):
        failed = False
        try:
            self.process(message)
        except (pymysql.Error, Unavailable):
            failed = True
        finally:
            self.release(message)
            if not failed:
                self.delete(message)


Wrong().run()
