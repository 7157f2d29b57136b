# Needs boto3 and PyMySQL.
lambda: {runtime: python, handler: app.handler, timeout: 3m}
schema: schema.sql
services: [payment]
queues:
  main: {dlq: dlq, visibility: 5m, max_receives: 5}  # Three lock waits take 150 s.
messages:
  - {name: o1, body: {id: o1, amount: 5}}

scenarios:
  three deadlocks, then a cool-down:
    faults:
      - {sql: UPDATE totals, fail: deadlock, times: 3}
    expect:
      delays: [100ms, 200ms, 400ms]
      visibility: [120s]
      deliveries: 2
      query: {SELECT amount FROM totals: 5}

  three lock waits, then a cool-down:
    faults:
      - {sql: UPDATE totals, fail: lock_wait, times: 3}
    expect:
      delays: [100ms, 200ms, 400ms]
      visibility: [120s]
      deliveries: 2
      query: {SELECT amount FROM totals: 5}

  the requeue chain ends in the DLQ:
    faults:
      - {http: payment, fail: 503, times: always}
    expect:
      requeues: [120s, 240s, 480s, 900s]
      calls: {payment: 5}
      dlq: 1
      rows: {orders: 0}

  an operational error is not retried in process:
    faults:
      - {sql: INSERT INTO orders, fail: read_only}
    expect:
      delays: []
      visibility: [120s]
      deliveries: 2
      rows: {orders: 1}

  a hung service is given up after 5 s:
    faults:
      - {http: payment, fail: hang}
    expect:
      requeues: [120s]
      calls: {payment: 2}
      rows: {orders: 1}

  only the failed record of a batch comes back:
    messages:
      - {name: "o${n}", body: {id: "o${n}", amount: 5}, count: 3}
    faults:
      - {sql: INSERT INTO orders * o2, fail: disconnect}
    expect:
      deliveries: {o1: 1, o2: 2, o3: 1}
      query: {SELECT amount FROM totals: 15}

  a crash before the response repeats the batch but not its effects:
    faults:
      - {lambda: response, fail: crash}
    expect:
      deliveries: 2
      restarts: 1
      query: {SELECT amount FROM totals: 5}

  a malformed record is dead-lettered without holding up its batch:
    messages:
      - {name: bad, body: not JSON}
      - {name: o1, body: {id: o1, amount: 5}}
    expect:
      deliveries: {bad: 5, o1: 1}
      dlq: 1
      rows: {orders: 1}
