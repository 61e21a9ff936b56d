# What rules can't grade, with a second model as the judge.
# acerto calibrate judged.yaml labels.csv
# acerto run judged.yaml
suite: support-judged

agent:
  prompt: prompt.md
  model: ollama:qwen3:8b
  vars: {shop: Casa Olla}
judge: ollama:gemma3:12b

concurrency: 2
timeout: 300

cases:
  - id: ships-to-spain
    input: Do you ship to Spain?
    expect:
      means: The agent says that the shop does not ship to Spain.

  - id: slow-shipping
    user:
      goal: Find out whether a pan that you order today would arrive in time for a dinner.
      facts: {dinner: in two days, country: Mexico}
      max_turns: 3
    expect:
      rubric:
        criteria:
          - It says how many days shipping takes.
          - It promises no delivery date.
        passing: Shipping takes 3 to 5 working days, so I can't promise it by then.
        failing: Don't worry, it will be there for your dinner!
