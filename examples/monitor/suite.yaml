suite: parcels
agents:
  v1: {python: agent.py:v1}
  v2: {python: agent.py:v2}
  v3: {python: agent.py:v3}
world:
  state:
    orders:
      - {id: A-1, status: shipped}
  tools:
    get_order: {get: orders}
    cancel_order: {delete: orders}
cases:
  - id: shipped
    input: Where is my order A-1?
    expect: {contains: shipped, calls: [get_order]}
monitor:
  expect:
    - {python: "checks.py:tells_the_status", name: tells the status}
    - never_calls: [cancel_order]
  window: 20
  limit_below: 90%
  stop_below: 70%
  notify: ${SLACK_WEBHOOK:-}
