suite: order-triage
agent:
  http:
    url: ${TRIAGE_URL:-http://127.0.0.1:8780/triage}
    output: $.status
  watch: [server.py]
cases: orders.csv
repeat: 3
gate:
  pass_rate: 90%
