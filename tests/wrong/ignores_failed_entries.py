"""Takes a 200 from SendMessageBatch to mean that every entry was sent."""

from sound import DLQ_URL, Worker


class Wrong(Worker):
    def dead_letter(self, message):
        self.sqs("SendMessageBatch", DLQ_URL, Entries=[{"Id": "0", "MessageBody": message["Body"]}])


Wrong().run()
