"""Repeats a COMMIT on a new connection, where there is nothing to commit."""

import pymysql
from sound import CONNECTION_LOST, Worker


class Wrong(Worker):
    def commit(self, db):
        try:
            db.commit()
        except pymysql.OperationalError as error:
            if error.args[0] not in CONNECTION_LOST:
                raise
            db.ping(reconnect=True)
            db.commit()


Wrong().run()
