"""Polls on a thread that the first SQS error ends, while the process lives on."""

import threading
import time

from sound import Worker


class Wrong(Worker):
    def consume(self):
        while True:
            self.poll()

    def loop(self):
        threading.Thread(target=self.consume, daemon=True).start()
        while not self.stopping:
            time.sleep(10)


Wrong().run()
