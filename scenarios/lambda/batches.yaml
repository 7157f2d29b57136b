# Several records in one invocation, with Lambda's usual 30 s to handle them.

lambda: {batch: 10}
messages:
  - name: "o${n}"
    count: 3
    body: {eventDetail: {id: "o${n}", amount: 5}}
    attributes: {trace_id: "t${n}"}

scenarios:
  only the record that failed comes back:
    faults:
      - {sql: INSERT INTO orders * o2, fail: disconnect}
    expect: {deliveries: {o1: 1, o2: 2, o3: 1}, rows: {orders: 3}}

  a requeued record is replaced by its copy, attributes and all:
    faults:
      - {http: payment, fail: 503}
    expect: {requeues: [120s], deliveries: 4, output: "order o1 is done, trace_id t1"}

  a crash brings the whole batch back, and doubles nothing:
    faults:
      - {sql: COMMIT, fail: crash_after, skip: 1}
    expect: {deliveries: 6, rows: {orders: 3}}

  a timeout does the same:
    faults:
      - {sql: INSERT INTO orders * o2, fail: hang}
    expect: {deliveries: 6, rows: {orders: 3}}

  # The first record takes 26 s. The other two are listed as failed without being started.
  records are handed back when time runs short:
    faults:
      - {sql: COMMIT, fail: slow, wait: 26s}
    expect: {deliveries: {o1: 1, o2: 2, o3: 2}, calls: {payment: 3}}

  a wait that would outlast the invocation is not started:
    env: {RETRY_STRATEGY: breaker, BREAKER_THRESHOLD: 1}
    faults:
      - {http: payment, fail: 503}
    expect: {restarts: 0, calls: {payment: 4}, rows: {orders: 3, abandoned: 0}}

  # `a2` is handed back unstarted, and so reaches the payment service only once, after `a1`.
  a FIFO batch stops a group at its first failure:
    queues: {main: {fifo: true}}
    messages:
      - {name: a1, group: a, body: {eventDetail: {id: a1, amount: 5}}}
      - {name: a2, group: a, body: {eventDetail: {id: a2, amount: 5}}}
      - {name: b1, group: b, body: {eventDetail: {id: b1, amount: 5}}}
    faults:
      - {http: payment, fail: 503}
    expect:
      visibility: [120s]
      deliveries: {a1: 2, a2: 2, b1: 1}
      calls: {payment: 4}

  # The chances are seeded, so it is the same each time; try another with --seed.
  50 orders through a troubled function:
    messages:
      - {count: 50, body: {eventDetail: {id: "o${n}", amount: 19.99}}}
    faults:
      - {http: payment, fail: 503, chance: 0.1}
      - {sql: UPDATE totals, fail: deadlock, chance: 0.2}
      - {sql: COMMIT, fail: lost_reply, chance: 0.1}
      - {sql: COMMIT, fail: crash, skip: 25}
    expect:
      dlq: 0
      query:
        SELECT order_count, total FROM totals: [[50, "999.50"]]
