# The routing table again, with the same worker driven as a Lambda function. Lambda deletes each
# message that the response does not list in batchItemFailures.

lambda: {timeout: 5m}
queues: {main: {visibility: 30m}}
messages:
  - body: {eventDetail: {id: o1, amount: 5}}

scenarios:
  a deadlock clears within the invocation:
    faults:
      - {sql: UPDATE totals, fail: deadlock, times: 2}
    expect: {delays: [100ms, 200ms], deliveries: 1, rows: {orders: 1}}

  three lock waits cool the message down and list it as failed:
    faults:
      - {sql: UPDATE totals, fail: lock_wait, times: 3}
    expect: {delays: [100ms, 200ms, 400ms], visibility: [120s], deliveries: 2, rows: {orders: 1}}

  each operational error cools the message down and lists it as failed:
    faults:
      - {connect: mysql, fail: too_many_connections}
      - {sql: INSERT INTO orders, fail: read_only}
      - {sql: COMMIT, fail: disconnect}
    expect: {visibility: [120s, 120s, 120s], requeues: [], deliveries: 4, rows: {orders: 1}}

  a function that always fails gets its message 5 + 5 + 1 times:
    faults:
      - {http: payment, fail: 503, times: always}
    expect:
      requeues: [120s, 240s, 480s, 900s, 120s, 240s, 480s, 900s]
      deliveries: 11
      dead_lettered: 2
      redrives: 2
      dlq: 0
      rows: {abandoned: 1}

  permanent failures go straight to the DLQ:
    env: {SQS_MAX_DLQ_REDRIVES: 0}
    messages:
      - body: not JSON
      - body: {eventDetail: {id: o1, amount: 5}}
    faults:
      - {http: payment, fail: 402}
    expect: {deliveries: 2, requeues: [], dlq: 2, calls: {payment: 1}}

  an order that is already done is not listed as failed:
    faults:
      - {sql: COMMIT, fail: lost_reply}
    expect: {deliveries: 2, rows: {orders: 1}, output: order o1 was already done}
