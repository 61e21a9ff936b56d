suite: laravel
agent:
  http:
    url: ${APP_URL:-http://127.0.0.1:8000}/api/publish
    body: {account: A1, title: "{{title}}", price: 15, request_id: "{{event_id}}"}
    output: $.reply
  watch: [app, routes]
world:
  # Longer than the queue's delay: the worker's sleep, plus any backoff between tries.
  settle: 5
  state: {listings: []}
  tools:
    create_listing: {create: listings, idempotency: true}
expect:
  - changes: [{create: listings, with: {title: "{{title}}"}}]
cases:
  - id: queued
    input: {title: Red mug}
  - id: job-retried
    why: The queue runs a job again after a lost response, although its write was applied.
    critical: true
    input: {title: Oak tray}
    faults: [{call: create_listing, fault: lose_response}]
