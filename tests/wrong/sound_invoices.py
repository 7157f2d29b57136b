"""Sound, but no two runs write the same values: UUIDs, times, and rows keyed by auto-increment."""

import uuid
from datetime import datetime

from sound import Worker

INVOICE = """
    INSERT INTO invoices (order_id, reference, token, issued_at, issued_ms)
    VALUES (%(id)s, %(reference)s, UUID(), %(now)s, %(now_ms)s)
"""
LINE = "INSERT INTO invoice_lines (invoice_id, item) VALUES (%(invoice)s, %(item)s)"
NOTE = "INSERT INTO line_notes (line, note) VALUES (LAST_INSERT_ID(), 'checked')"


class Invoicer(Worker):
    def write(self, db, order):
        now = datetime.now()
        values = {"reference": str(uuid.uuid4()), "now": now, "now_ms": now.timestamp() * 1000}
        invoice = self.execute(db, INVOICE, {**order, **values}).lastrowid
        for item in ("goods", "postage"):
            self.execute(db, LINE, {"invoice": invoice, "item": item})
        self.execute(db, NOTE, None)


Invoicer().run()
