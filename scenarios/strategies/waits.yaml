# RETRY_STRATEGY retries the payment call in process, in place of a requeue. Redrive is off, so dead
# letters stay in the DLQ. To give up is to record the message in `abandoned`, then delete it.

env: {SQS_MAX_DLQ_REDRIVES: 0}
messages:
  - body: {eventDetail: {id: o1, amount: 5}}
faults:
  - {http: payment, fail: 503, times: always}
expect: {deliveries: 1, requeues: []}

scenarios:
  simple waits 5 s twice, then gives up:
    env: {RETRY_STRATEGY: simple}
    expect:
      delays: [5s, 5s]
      calls: {payment: 3}
      dlq: 0
      query:
        SELECT order_id, cause FROM abandoned: [[o1, "payment: HTTP 503"]]

  exponential doubles its wait four times, then gives up:
    env: {RETRY_STRATEGY: exponential}
    expect: {delays: [2s, 4s, 8s, 16s], calls: {payment: 5}, dlq: 0, rows: {abandoned: 1}}

  dlq waits 5 s twice, then dead-letters:
    env: {RETRY_STRATEGY: dlq}
    expect: {delays: [5s, 5s], calls: {payment: 3}, dlq: 1, rows: {abandoned: 0}}

  # Its waits take 62 s, and the queue's timeout is 30 s, so it renews the timeout as it waits.
  combined doubles its wait five times, then dead-letters:
    env: {RETRY_STRATEGY: combined}
    expect:
      delays: [2s, 4s, 8s, 16s, 32s]
      visibility: [30s, 30s, 30s, 30s]
      calls: {payment: 5}
      dlq: 1

  # The second failure is on a connection in reuse, where libcurl would resend with no wait.
  a call that gets no answer is followed by a wait too:
    env: {RETRY_STRATEGY: simple}
    faults:
      - {http: payment, fail: 503}
      - {http: payment, fail: disconnect}
    expect: {delays: [5s, 5s], calls: {payment: 3}, rows: {orders: 1}}

  a permanent failure is not retried:
    env: {RETRY_STRATEGY: simple}
    faults:
      - {http: payment, fail: 402}
    expect: {delays: [], calls: {payment: 1}, dlq: 1}
