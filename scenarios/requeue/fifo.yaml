# A FIFO queue refuses a delay on a message, and a copy would lose its place. So the worker backs
# off by the visibility timeout, and the rest of the group waits.

queues: {main: {fifo: true}}
messages:
  - {name: first, group: a, body: {eventDetail: {id: o1, amount: 5}}}
  - {name: second, group: a, body: {eventDetail: {id: o2, amount: 7}}}

scenarios:
  a FIFO message backs off in place, ahead of its group:
    env: {SQS_MAX_DLQ_REDRIVES: 0}
    faults:
      - {http: payment, fail: 503, times: 5}
    expect:
      visibility: {first: [120s, 240s, 480s, 900s], second: []}
      requeues: []
      dlq: 1
      query:
        SELECT id FROM orders: o2

  # All of this happens within the five minutes in which SQS drops a repeated send.
  deduplication swallows neither a dead letter nor a redrive:
    faults:
      - {http: payment, fail: 402, times: 4}
    expect: {dead_lettered: 4, redrives: 2, dlq: 0, rows: {orders: 2}}

  deduplication does drop a send repeated after a lost reply:
    faults:
      - {http: payment, fail: 402}
      - {sqs: SendMessage, fail: lost_reply}
    expect: {dead_lettered: 1, deliveries: 3, rows: {orders: 2}}
