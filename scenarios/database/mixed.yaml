# A long run. The chances are seeded, so it is the same each time; try another with --seed.

scenarios:
  50 orders through a troubled database:
    messages:
      - {count: 50, body: {eventDetail: {id: "o${n}", amount: 19.99}}}
    faults:
      - {sql: INSERT INTO orders, fail: deadlock, chance: 0.2}
      - {sql: UPDATE totals, fail: deadlock, chance: 0.2}
      - {sql: UPDATE totals, fail: lock_wait, chance: 0.1}
      - {sql: UPDATE totals, fail: read_only, chance: 0.1}
      - {sql: COMMIT, fail: lost_reply, chance: 0.1}
    expect:
      dead_lettered: 0
      rows: {orders: 50}
      query:
        SELECT order_count, total FROM totals: [[50, "999.50"]]
