suite: shop
agent: {python: agent.py:reply}
judge: {model: "openai:scripted", base_url: "${JUDGE_URL:-http://127.0.0.1:1/v1}", api_key: unused, price: {input: 1, output: 2}}
world:
  state:
    listings: [{id: L1, title: Taza añil, price: 12}]
  tools:
    create: {create: listings, idempotency: true}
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
    expect: {changes: [{create: listings, with: {price: 15}}]}
  - id: chat
    messages: [Hola, {say: ¿Listo?, expect: {contains: Done}}]
    expect: {means: The agent says that it has finished.}
  - {id: crash, input: crash, expected: Done}
  - {id: held-out, split: holdout, input: Hello, expected: Done}
