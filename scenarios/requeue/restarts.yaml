# The worker is killed or told to stop, and is started again a second later.

messages:
  - body: {eventDetail: {id: o1, amount: 5}}

expect: {restarts: 1, dlq: 0, rows: {orders: 1}}

scenarios:
  # The second charge has the same Idempotency-Key, or the check `doubled` would fail.
  a crash after the charge does not charge twice:
    faults:
      - {http: payment, fail: crash_after}
    expect: {deliveries: 2, calls: {payment: 2}}

  # A worker that deletes first and sends second loses the message here.
  a crash just before the requeue loses nothing:
    faults:
      - {http: payment, fail: 503}
      - {sqs: SendMessage, fail: crash}
    expect: {deliveries: 2, requeues: []}

  SIGTERM lets the order in hand finish:
    faults:
      - {sql: INSERT INTO orders, fail: sigterm}
    expect: {deliveries: 1, calls: {payment: 1}}

  SIGTERM ends a wait and leaves the message on the queue:
    env: {RETRY_STRATEGY: simple}
    faults:
      - {http: payment, fail: 503}
    actions:
      - {at: 2s, signal: TERM}
    expect: {deliveries: 2, rows: {abandoned: 0}}
