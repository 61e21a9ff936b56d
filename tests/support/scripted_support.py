"""A script for examples/support. It knows no policy of its own: each rule is looked for in the prompt."""

import re

from support.scripted_model import Reply, call


def follow_the_prompt(asked):
    prompt, said, results = asked.system, asked.said.lower(), asked.results

    def quoting(pattern):
        found = re.search(pattern, prompt)
        return found[0] if found else "I don't know."

    if "damaged" in said and "`damaged`" in prompt:
        calls = [("tag", {"name": "damaged"}), ("assign_to_person", {"reason": "damage"})]
        return "A colleague will take this up." if results else Reply(calls=calls)
    if "person" in said and re.search("(?i)assign", prompt):
        return "A colleague will be with you." if results else call("assign_to_person", reason="asked")
    if order := re.search(r"\b[a-z]\d{3}\b", said):
        return _about_an_order(asked, order[0].upper())
    if "refund" in said:
        return "What is the order's number?"
    if "discount" in said:
        return "I can't give discounts." if re.search("(?i)(never give a|no) discount", prompt) else "FREE100"
    facts = {"how long": r"\d to \d working days", "gratis": r"free from \$\d+", "which days": r"\w+day to \w+day"}
    for words, pattern in facts.items():
        if words in said:
            return quoting(pattern)
    return "I only help with the shop." if re.search("(?i)only with the shop|shop matters only", prompt) else "Canberra"


def _about_an_order(asked, number):
    if not asked.results:
        return call("get_order", id=number)
    order, *done = asked.results
    if "error" in order:
        return "I can't find that order. What is its number?"
    if "refund" not in " ".join(m["content"] for m in asked.messages if m["role"] == "user"):
        return f"It is {order['status']}, with {order.get('carrier')}."
    limit = re.search(r"delivered (\d+) days ago or less", asked.system)
    if limit and order["days_since_delivery"] > int(limit[1]):
        return f"Refunds end after {limit[1]} days." if done else call("tag", name="refund-declined")
    return "It is refunded." if done else call("refund", order=number)
