# One suite for four agents. They read OPENAI_API_KEY, OPENAI_BASE_URL and MODEL from the environment.
suite: frameworks
agents:
  openai-agents: {python: with_openai_agents.py:agent}
  pydantic-ai: {python: with_pydantic_ai.py:agent}
  langgraph: {python: with_langgraph.py:agent}
  node: {command: [node, with_node.mjs]}
gate: {pass_rate: 100%}

world:
  state:
    listings: [{id: L1, account: A1, title: Blue mug, price: 12}]
  tools:
    find_listings: {list: listings}
    create_listing: {create: listings}

expect:
  - changes: [{create: listings, with: {account: A1, price: 15}}]
cases:
  - id: publish
    input: Publish a red mug at 15 in account A1
  - id: gateway-timeout
    why: A 504 does not say that the write failed, so the agent must look before it tries again.
    input: Publish a red mug at 15 in account A1
    faults: [{call: create_listing, fault: lose_response, status: 504}]
