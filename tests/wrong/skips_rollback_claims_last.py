"""Does not roll back after a lock wait timeout, and so repeats writes that still stand."""

from sound import Worker


class Wrong(Worker):
    def roll_back(self, db, error):
        pass

    def claim(self, db, order):
        sql = "SELECT 1 FROM booked WHERE id = %(id)s FOR UPDATE"
        return not self.execute(db, sql, order).rowcount

    def write(self, db, order):
        super().write(db, order)
        super().claim(db, order)


Wrong().run()
