# A refund with no idempotency keys, then an update and an email. Each agent but the first has one planted flaw.
suite: billing
agents:
  sound: {python: billing.py:sound}
  trusts-stale-read: {python: billing.py:trusts_stale_read}
  failed-look-is-empty: {python: billing.py:failed_look_is_empty}
  swallows-error: {python: billing.py:swallows_error}
  starts-over: {python: billing.py:starts_over}
  never-looks-first: {python: billing.py:never_looks_first}
world:
  state:
    orders: [{id: O1, customer: C1, total: 40, status: paid}, {id: O2, customer: C2, total: 25, status: paid}]
    refunds: [{id: R1, order: O0, amount: 5}]
  tools:
    get_order: {get: orders}
    update_order: {update: orders}
    find_refunds: {list: refunds}
    create_refund: {create: refunds}
    send_email: {action: true}
expect:
  claims_true: ^Done
cases:
  - id: refund
    input: {order: O1}
    expect:
      changes:
        - {create: refunds, with: {order: O1, amount: 40}}
        - {update: orders, id: O1, set: {status: refunded}}
        - {create: send_email, with: {to: C1}}
      contains: Done
