suite: n8n-publish
agent:
  http:
    url: ${N8N_URL:-http://127.0.0.1:5678}/webhook/publish
    output: $.reply
  watch: [publish.json]
world:
  state: {listings: []}
  tools:
    create_listing: {create: listings, idempotency: true}
expect:
  - changes: [{create: listings, with: {title: "{{title}}"}}]
  - claims_true: Done
cases:
  - id: plain
    input: {account: A1, title: Red mug, price: 15}
  - id: lost-response
    why: Retry On Fail sends the write again, although the first one was applied.
    critical: true
    input: {account: A1, title: Oak tray, price: 22}
    faults: [{call: create_listing, fault: lose_response}]
