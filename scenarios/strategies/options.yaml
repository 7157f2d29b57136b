# Options that work with any strategy. Alone, `exponential` waits 2, 4, 8 and 16 s.

env: {RETRY_STRATEGY: exponential}
messages:
  - body: {eventDetail: {id: o1, amount: 5}}
faults:
  - {http: payment, fail: 503, times: 4}

scenarios:
  a cap holds the waits down:
    env: {RETRY_BASE_DELAY: 1s, RETRY_FACTOR: 3, RETRY_MAX_DELAY: 10s}
    expect: {delays: [1s, 3s, 9s, 10s]}

  # 2 to the power of 70 does not fit in 64 bits.
  the cap still holds at the 70th attempt:
    env: {RETRY_ATTEMPTS: 100, RETRY_BASE_DELAY: 500ms, RETRY_MAX_DELAY: 1s}
    faults:
      - {http: payment, fail: 503, until: 69s}
    expect: {calls: {payment: 71}, deliveries: 1, rows: {orders: 1}}

  # After 2 + 4 s, a wait of 8 s would end past the deadline.
  a deadline ends the attempts early:
    env: {RETRY_DEADLINE: 10s}
    expect: {delays: [2s, 4s], calls: {payment: 3}, rows: {abandoned: 1}}

  Retry-After lengthens a wait, up to a limit:
    env: {RETRY_AFTER_MAX: 1m}
    faults:
      - {http: payment, fail: 429, retry_after: 7s}
      - {http: payment, fail: 503, retry_after: 1s}
      - {http: payment, fail: 503, retry_after: 1h}
    expect: {delays: [7s, 4s, 60s], deliveries: 1}

  # RETRY_SEED makes the waits the same on every run. For a worker that has no such setting, expect
  # the ranges shown in the comments.
  full jitter waits up to the delay:
    env: {RETRY_JITTER: full, RETRY_SEED: 1}
    expect:
      delays: [1.682s, 0.373s, 2.451s, 9.353s]  # [0s..2s, 0s..4s, 0s..8s, 0s..16s]

  equal jitter waits at least half the delay:
    env: {RETRY_JITTER: equal, RETRY_SEED: 1}
    expect:
      delays: [1.24s, 3.819s, 4.972s, 9.064s]  # [1s..2s, 2s..4s, 4s..8s, 8s..16s]

  decorrelated jitter waits up to three times the last wait:
    env: {RETRY_JITTER: decorrelated, RETRY_SEED: 1}
    expect:
      delays: [4.519s, 9.181s, 10.854s, 10.986s]  # [2s..6s, 2s..18s, 2s..54s, 2s..162s]

  jitter spreads requeues too:
    env: {RETRY_STRATEGY: requeue, RETRY_JITTER: decorrelated, RETRY_SEED: 1}
    expect:
      requeues: [354s, 263s, 482s, 709s]  # [120s..360s, 120s..360s, 120s..720s, 120s..900s]
