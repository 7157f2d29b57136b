# `breaker` makes three attempts, 5 s apart. Five failures in a row, across messages, open the
# circuit for 60 s. The worker waits that out with the message in hand.

env: {RETRY_STRATEGY: breaker}
messages:
  - {name: one, body: {eventDetail: {id: o1, amount: 5}}}
  - {name: two, body: {eventDetail: {id: o2, amount: 5}}}
  - {name: three, body: {eventDetail: {id: o3, amount: 5}}}

scenarios:
  five failures open the circuit, and the message that opened it is not dropped:
    faults:
      - {http: payment, fail: 503, times: 5}
    expect:
      delays: {one: [5s, 5s], two: [5s, 60s], three: []}
      deliveries: 3
      query:
        SELECT order_id FROM abandoned: o1
        SELECT id FROM orders ORDER BY id: [[o2], [o3]]

  # Failures 6 to 9 are only the first four of a new count.
  the circuit closes and the count restarts:
    faults:
      - {http: payment, fail: 503, times: always}
    expect:
      delays: {one: [5s, 5s], two: [5s, 60s], three: [5s, 5s]}
      calls: {payment: 9}
      rows: {abandoned: 3}

  # Four failures, a success, and two more failures.
  a success resets the count:
    faults:
      - {http: payment, fail: 503, times: 4}
      - {http: payment, fail: 503, skip: 1, times: 2}
    expect:
      delays: {one: [5s, 5s], two: [5s], three: [5s, 5s]}

  a last attempt that opens the circuit earns one more:
    env: {BREAKER_THRESHOLD: 3, BREAKER_OPEN_TIME: 20s}
    faults:
      - {http: payment, fail: 503, times: 3}
    expect: {delays: [5s, 5s, 20s], rows: {orders: 3, abandoned: 0}}

  # The trial at 65 s fails, and that alone opens the circuit again. The trial at 125 s closes it,
  # so the one failure of `two` costs only the usual 5 s.
  half-open lets one trial call decide:
    env: {BREAKER_THRESHOLD: 2, BREAKER_HALF_OPEN: true, RETRY_ATTEMPTS: 4}
    faults:
      - {http: payment, fail: 503, times: 3}
      - {http: payment, fail: 503, skip: 1}
    expect:
      delays: {one: [5s, 60s, 60s], two: [5s]}
      rows: {orders: 3}

  a circuit that stays open past the deadline keeps the messages:
    env: {BREAKER_THRESHOLD: 1, RETRY_DEADLINE: 30s}
    faults:
      - {http: payment, fail: 503}
    expect: {visibility: [120s, 120s, 120s], calls: {payment: 4}, rows: {orders: 3}}
