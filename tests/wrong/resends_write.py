"""Reconnects and sends a statement again when its reply is lost, though it may have been done."""

import pymysql
from sound import CONNECTION_LOST, Worker


class Wrong(Worker):
    autocommit = True

    def execute(self, db, sql, order):
        try:
            return super().execute(db, sql, order)
        except pymysql.OperationalError as error:
            if error.args[0] not in CONNECTION_LOST:
                raise
            db.ping(reconnect=True)
            return super().execute(db, sql, order)


Wrong().run()
