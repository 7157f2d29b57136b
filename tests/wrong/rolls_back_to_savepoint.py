"""Nests its writes in a savepoint. A deadlock destroys that, and error 1305 then hides the 1213."""

import pymysql
from sound import Worker


class Wrong(Worker):
    def write(self, db, order):
        db.query("SAVEPOINT nested")
        try:
            super().write(db, order)
        except pymysql.Error:
            db.query("ROLLBACK TO SAVEPOINT nested")
            raise
        db.query("RELEASE SAVEPOINT nested")


Wrong().run()
