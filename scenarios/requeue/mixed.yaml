# A long run. The chances are seeded, so it is the same each time; try another with --seed.

scenarios:
  200 orders with the queue, the payment service and the database all troubled:
    messages:
      - {count: 200, body: {eventDetail: {id: "o${n}", amount: 19.99}}}
    faults:
      - {http: payment, fail: 503, chance: 0.1}
      - {http: payment, fail: lost_reply, chance: 0.05}
      - {sqs: ReceiveMessage, fail: duplicate, chance: 0.05}
      - {sqs: SendMessage, fail: throttle, chance: 0.3}
      - {sqs: DeleteMessage, fail: 500, chance: 0.05}
      - {sql: UPDATE totals, fail: deadlock, chance: 0.1}
      - {sql: COMMIT, fail: lost_reply, chance: 0.02}
      - {sql: COMMIT, fail: crash_after, skip: 100}
    expect:
      dlq: 0
      rows: {orders: 200, abandoned: 0}
      query:
        SELECT order_count, total FROM totals: [[200, "3998.00"]]
