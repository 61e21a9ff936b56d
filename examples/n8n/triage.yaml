suite: n8n-triage
agent:
  http:
    url: ${N8N_URL:-http://127.0.0.1:5678}/webhook/triage
    output: $.status
  watch: [triage.json]
cases: ../order-triage/orders.csv
