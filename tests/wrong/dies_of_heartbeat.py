"""Takes a failed heartbeat for a fatal error."""

import os

from sound import Unavailable, Worker


class Wrong(Worker):
    def beat(self, message):
        try:
            self.hide(message, 30)
        except Unavailable:
            os._exit(1)


Wrong().run()
