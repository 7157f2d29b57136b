"""Keeps any pooled connection that still answers, even if its server has become read-only."""

import pymysql
from sound import Worker


class Wrong(Worker):
    def is_reusable(self, db):
        try:
            db.rollback()
        except pymysql.Error:
            return False
        return True


Wrong().run()
