"""Trusts SQS to give an order to one worker at a time, yet lets the visibility timeout lapse."""

from sound import Worker


class Wrong(Worker):
    def beat(self, message):
        pass

    def claim(self, db, order):
        return not self.execute(db, "SELECT 1 FROM booked WHERE id = %(id)s", order).rowcount

    def write(self, db, order):
        super().write(db, order)
        super().claim(db, order)


Wrong().run()
