# A long run. The chances are seeded, so it is the same each time; try another with --seed.

scenarios:
  200 orders through a troubled database:
    messages:
      - {count: 200, body: {eventDetail: {id: "o${n}", amount: 19.99}}}
    faults:
      - {sql: INSERT INTO orders, fail: deadlock, chance: 0.1}
      - {sql: UPDATE totals, fail: deadlock, chance: 0.1}
      - {sql: UPDATE totals, fail: lock_wait, chance: 0.05}
      - {sql: UPDATE totals, fail: read_only, chance: 0.05}
      - {sql: COMMIT, fail: lost_reply, chance: 0.05}
    expect:
      dead_lettered: 0
      rows: {orders: 200}
      query:
        SELECT order_count, total FROM totals: [[200, "3998.00"]]
