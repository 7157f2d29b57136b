"""Takes a 200 from SendMessageBatch to mean that every entry was sent."""

from sound import Worker


class Wrong(Worker):
    def send_batch(self, url, entries):
        self.sqs("SendMessageBatch", url, Entries=entries)


Wrong().run()
