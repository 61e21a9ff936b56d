suite: n8n-chat
agent:
  http:
    url: ${N8N_URL:-http://127.0.0.1:5678}/webhook/shop-assistant/chat
    preset: n8n-chat
    # A Chat Trigger passes on no headers, so the world's address goes in the body.
    body: {metadata: {mcp_url: "{{mcp_url}}"}}
  watch: [chat.json]
world:
  state:
    listings: [{id: L1, title: Blue mug, price: 12}]
  tools:
    update_listing: {update: listings}
cases:
  - id: new-price
    input: Set the price of L1 to 14
    expect:
      changes: [{update: listings, id: L1, set: {price: 14}}]
