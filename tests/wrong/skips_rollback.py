"""Believes that a lock wait timeout undoes the transaction, as a deadlock does."""

from sound import Worker


class Wrong(Worker):
    def roll_back(self, db, error):
        pass


Wrong().run()
