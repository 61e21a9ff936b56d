"""A scripted agent that refunds, emails and says what it is told to, under `claims_true`."""

from support.project import trial_of

WORLD = {"tools": {"refund": {"create": "refunds"}, "email": {"create": "emails"}}}
REFUND, EMAIL = {"create": "refunds"}, {"create": "emails"}
DONE = "(?i)done|refund|success|reembols|list[oa]"


def claims(turns, pattern=DONE, changes=(REFUND,), **case):
    """The result of `claims_true` for a scripted agent. Each turn is the tools that it calls, then its reply."""

    def agent(number, ctx):
        *tools, reply = turns[int(number)]
        for tool in tools:
            try:
                ctx.call(tool)
            except Exception:
                continue
        return reply

    expect = [{"claims_true": pattern}, *([{"changes": list(changes)}] if changes else [])]
    messages = [str(number) for number in range(len(turns))]
    return trial_of({"messages": messages, "expect": expect, **case}, agent, world=WORLD).checks[0]
