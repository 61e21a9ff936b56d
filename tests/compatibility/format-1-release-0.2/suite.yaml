suite: shop
agent: {python: agent.py:reply}
judge: {model: "openai:scripted", base_url: "${JUDGE_URL:-http://127.0.0.1:1/v1}", api_key: unused, price: {input: 1, output: 2}}
gateway: {to: "${JUDGE_URL:-http://127.0.0.1:1/v1}"}
world:
  state:
    listings: [{id: L1, title: Taza añil, price: 12}]
  columns: {listings: {note: text}}
  tools:
    create: {create: listings, idempotency: true}
gate: {strict: true}
clock: 2026-03-01T09:00:00Z
repeat: 2
retries: 1
monitor:
  expect: [{contains: Done, severity: critical}]
cases:
  - id: lost-reply
    why: A write can succeed although its reply never arrives.
    critical: true
    tags: [writes]
    input: {title: 红杯, price: 15}
    faults: [{call: create, fault: lose_response}]
    expect:
      - changes: [{create: listings, with: {price: {~gte: 15}}}]
      - claims_true: {done: Done, failed: Sorry}
      - any_of: [{contains: Done}, {contains: Listo}]
  - id: chat
    messages: [Hola, {say: ¿Listo?, expect: {contains: Done}}]
    expect: [{means: The agent says that it has finished.}, {never_calls: [create]}]
  - {id: crash, input: crash, expected: Done}
  - {id: held-out, split: holdout, input: Hello, expected: Done}
