"""A suite with tables, and a scripted model that refunds an order and tries again after a failure."""

import re

from support.scripted_model import ScriptedModel, call

SUITE = """\
# Keep this comment.
suite: shop
agent: {{prompt: prompt.md, model: "openai:scripted", base_url: "{url}"}}
world:
  state:
    orders:
      - {{id: P1, total: 19.9, status: paid}}   # the usual one
      - {{id: P2, total: 120, status: paid}}
    refunds: []
  columns: {{refunds: {{order: text, amount: number}}}}
  tools:
    get_order: {{get: orders}}
    refund: {{create: refunds}}
    set_status: {{update: orders}}
cases:
  - id: refund
    input: Refund P1
    expect: {{contains: Done}}
"""


def refunding(lookup="get_order", refund="refund", order="order", amount="amount"):
    def script(asked):
        results, wanted = asked.results, re.search(r"P\d", asked.said)
        if not wanted:
            return "Which order?"
        if not results:
            return call(lookup, id=wanted[0])
        if len(results) == 1 or ("id" not in results[-1] and len(results) < 4):
            return call(refund, **{order: wanted[0], amount: results[0]["total"]})
        return "Done."

    return ScriptedModel(script)
