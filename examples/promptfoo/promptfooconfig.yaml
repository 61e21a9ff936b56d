description: Order triage
prompts: ["{{amount}}"]
providers:
  - id: https
    config:
      url: "{{env.TRIAGE_URL}}"
      method: POST
      headers: {Content-Type: application/json}
      body: {amount: "{{prompt}}", customer_name: "{{name}}"}
      transformResponse: json.status
defaultTest:
  vars: {name: Café Aurora}
tests:
  - description: small order
    vars: {amount: ["1200", "3,500.00"]}
    assert: [{type: equals, value: approved}]
  - description: large order
    vars: {amount: "52000"}
    assert:
      - {type: icontains, value: REVIEW}
      - {type: javascript, value: output.length < 20}
