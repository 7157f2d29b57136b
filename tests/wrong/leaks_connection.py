"""Returns a connection to the pool only when all went well."""

from contextlib import contextmanager

from sound import Worker


class Wrong(Worker):
    @contextmanager
    def connection(self):
        db = self.pool.get() or self.connect()
        yield db
        self.pool.put(db)


Wrong().run()
