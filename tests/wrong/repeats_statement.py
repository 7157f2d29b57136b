"""Repeats only the statement that met a deadlock, though the whole transaction was undone."""

import pymysql
from sound import DEADLOCK, Worker


class Wrong(Worker):
    def execute(self, db, sql, order):
        try:
            return super().execute(db, sql, order)
        except pymysql.OperationalError as error:
            if error.args[0] != DEADLOCK:
                raise
            return super().execute(db, sql, order)


Wrong().run()
