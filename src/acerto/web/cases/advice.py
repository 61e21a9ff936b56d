"""The engine's advice about flags, commands and a suite's keys, said again as things that the pages can do."""

import re
from collections.abc import Callable
from functools import cache

from acerto.model.message import Message, joined, say
from acerto.web.cases.trouble_rows import trouble_title

_REPEATS = say("If the real service honours keys, tick “It ignores a repeated request” on the tool, under Data.")
# By how the engine's template starts. Each gets that message's values.
_REWORDED: dict[str, Callable[..., Message]] = {
    "Critical case {id}": lambda id: say("The critical test {id}", id=id),
    "Regression case {id}": lambda id: say("The regression test {id}", id=id),
    "{model} needs a key.": lambda model, **_: say(
        "{model} needs an API key. Paste one under Agent, and save.", model=model
    ),
    "The judge, {judge}, has no calibration.": lambda judge: say(
        "Nobody has measured the judge, {judge}. Open a result and press Agree or Disagree to collect the answers "
        "that measure it.",
        judge=judge,
    ),
    "`{name}` takes ({parameters}), and can't be called": lambda name, cause, **_: say(
        "The agent's function, {name}, can't be called: {cause}. Pass this on to whoever set the agent up.",
        name=name,
        cause=cause,
    ),
    "Trials ran out of time side by side": lambda n: say(
        "Some tries ran out of time side by side, but not alone, so they were run again. "
        "A longer time limit, under Agent, saves that."
    ),
    "This run has not finished. If": lambda: say("This run has not finished."),
    "No trial made a call to the world.": lambda: say(
        "No test reached the simulated tools. If one should have, check that the agent uses them."
    ),
    "No case can be explored:": lambda: say(
        "No case can be explored with faults, since the agent has no tools to strike. "
        "Tick “Also vary the request” instead."
    ),
    "This would make real writes,": lambda names: say(
        "This would make real writes, through {names}, so it can only be started from a terminal.", names=names
    ),
    "it has no `changes`, so harm": lambda: say("it doesn't say which records must change, so harm can't be told."),
    "Add a case that needs it.": lambda: say("Add a test that fails without this paragraph."),
    "Drafting cases needs a model.": lambda: say("Drafting tests needs a model. Choose a judge under Agent, and save."),
    "It stopped at its --max-cost": lambda most: say("It stopped at its cost limit of {most:g}.", most=most),
    "Some trials have no known cost, so": lambda: say(
        "Some trials have no known cost, so the cost limit could not count them."
    ),
    # Models and keys
    "Its key was refused:": lambda name: say("Its API key was refused. Paste a valid one under Agent, and save."),
    "{model} needs an address.": lambda model, **_: say(
        "{model} needs an address. Give it under Agent, in “Use your own model server”.", model=model
    ),
    "Check the model's name and its": lambda: say("Check the model's name and its server's address under Agent."),
    "Set `api: responses`": lambda: say("This model can't be used as it is set. Choose another under Agent."),
    "the reply of {model} was cut off.": lambda model: say(
        "the reply of {model} was cut off. Ask for shorter replies in the instructions.", model=model
    ),
    "the model was still calling tools after": lambda n: say("the model was still calling tools after {n} steps.", n=n),
    "its model still failed after": lambda n: say("its model still failed after {n} retries.", n=n),
    "the model is given {n} tools": lambda **values: say(
        "the model is given {n} tools, and {provider} takes at most {most}. Remove some under Data.", **values
    ),
    "{model} has no known price": lambda model: say(
        "{model} has no known price, so a cost limit can't be kept to. Leave the limit empty.", model=model
    ),
    "{model} gave no count of its tokens": lambda model: say(
        "{model} gave no count of its tokens, so a cost limit can't be kept to. Leave the limit empty.", model=model
    ),
    "The judge has no known price": lambda: say("The judge has no known price, so the cost limit can't count it."),
    "The suite has no `judge`.": lambda: say("There is no judge. Choose one under Agent, and save."),
    "`{key}` needs a `judge`": lambda key: say("“What should happen” needs a judge. Choose one under Agent, and save."),
    "The judge changes its verdict": lambda: say(
        "The judge changes its verdict when asked again. Word “What should happen” more exactly."
    ),
    # Tests
    "the agent reads `{name}`": lambda name: _no_value(name),
    "`{{{{{name}}}}}` has no value": lambda name: _no_value(name),
    "this case has no check, so it could never fail. Fill": lambda: say(
        "this test checks nothing, so it could never fail. Say what should happen, or which words to look for."
    ),
    "this case gives the agent nothing.": lambda: say("Write at least one message from the customer."),
    "`{key}` needs a `world`": lambda key: say("this needs a simulated tool. Add one under Data first."),
    "the agent's calls can't be seen.": lambda: say(
        "this agent doesn't show its tool calls, so they can't be checked. Check its reply instead."
    ),
    "the world has no tool `{name}`, so this may": lambda name: say(
        "there is no tool named {name}, so this may never fail. If the name is right, add it under Data.", name=name
    ),
    "Only the letter case differs;": lambda: say("Only the letter case differs."),
    "the reply has what `{check}` forbids": lambda check: say(
        "the reply has the forbidden words, in another letter case."
    ),
    "`{check}` reads only the last reply": lambda check, n: say(
        "A check reads only the last reply, and reply {n} breaches it.", n=n
    ),
    "{text} is looked for as it is. Only": lambda text: say(
        "{text} is looked for exactly as it is written.", text=text
    ),
    "{text} is looked for as it is written. For": lambda text: say(
        "{text} is looked for exactly as it is written.", text=text
    ),
    "Both tries had the same idempotency key": lambda: joined(
        [say("Both tries had the same idempotency key, and the tool ignored it."), _REPEATS]
    ),
    "If the real API honours keys": lambda: joined([_REPEATS, say("If not, read before repeating.")]),
    "No agent could rule this out": lambda: joined(
        [say("No agent could rule this out with these tools: the service has to take an idempotency key."), _REPEATS]
    ),
    "A new record in {name} points": lambda name: say(
        "A new record in {name} points at someone else's record. That fails its test, and may not block the release.",
        name=name,
    ),
    "`{check}: {value}` holds, and it must not. Got": lambda check, value, got: say(
        "the reply is {got}, and this is forbidden: {value}.",
        got=got,
        value=str(value).removeprefix("[").removesuffix("]"),
    ),
    "n8n answered before the workflow had run.": lambda: say(
        "n8n answered before the workflow had run. In the Webhook node, set Respond to When Last Node Finishes."
    ),
    "To compare one field, give the agent": lambda field: say(
        "The answer seems to be in “{field}”. Under Agent, press Try it and choose that field.", field=field
    ),
    "the stream has an event that acerto does not know": lambda event, **_: say(
        "the reply is a stream of an unknown kind: {event}. Under Agent, press Try it and choose its text.", event=event
    ),
    "the stream has no text. Set": lambda state: say(
        "the stream has no text. Under Agent, press Try it and choose the field that is the answer."
    ),
    "no event of the stream has": lambda path: say(
        "no event of the stream has {path}. Under Agent, press Try it and choose its text.", path=path
    ),
    # Runs
    "Case {id}: the fault {fault} on {tool} never fired": lambda fault, **values: say(
        "In {id}, “{trouble}” never happened to {tool} in {n} of {trials} trials.",
        trouble=trouble_title(fault),
        **values,
    ),
    "acerto can't see when this agent changes.": lambda: say(
        "acerto can't see when this agent changes. After a change, give it a new “Version label” under Agent."
    ),
    "These runs of one version differ": lambda: say(
        "These runs of one version differ by more than chance explains. "
        "If the agent changed, give it a new “Version label” under Agent."
    ),
    "--resume kept earlier results": lambda: say(
        "This run was finished later, and acerto can't tell whether the agent changed in between. "
        "If it did, run the tests again."
    ),
    "Run {run} can't be resumed": lambda run, what: say(
        "That run can't be finished, because this has changed since: {what}. Press Run tests instead.", what=what
    ),
    "`acerto check` lists": lambda n: say("… and {n} more.", n=n),
    "The run stopped at its --max-cost": lambda most: say("It stopped at its cost limit of {most:g}.", most=most),
    "These holdout cases have doubts": lambda ids: say("These held-out tests have doubts: {ids}.", ids=ids),
    "`no_worse` can't be checked": lambda ids: say(
        "Whether these got worse can't be told, since the previous version had only errors for them: {ids}.", ids=ids
    ),
    "It is in the holdout, like": lambda: say("It is held out, like its original, so Run tests leaves it out."),
    "`{name}` is not set. Export": lambda name: say(
        "The secret {name} is missing. If it is an API key, paste it again under Agent; "
        "if not, ask whoever runs this server.",
        name=name,
    ),
    # Explore, the audit and drafting
    "With no `changes`, the clean run": lambda cases: say(
        "These tests don't say what should change, so the clean run was taken to be right: {cases}.", cases=cases
    ),
    "With no `claims_true`": lambda cases: say(
        "These tests don't check what the agent claims, so a false claim can't be seen in: {cases}.", cases=cases
    ),
    "its clean runs changed the world in different ways, or": lambda: say(
        "it changed the data in different ways. Fill in “What should change” in the test."
    ),
    "Paraphrase and translation were not tried": lambda: say(
        "Paraphrase and translation were not tried: they need a judge. Choose one under Agent."
    ),
    "Add this to the `expect` of": lambda case: say("This check on {case} would catch it:", case=case),
    "{case} is a row of a table. Add": lambda case: say(
        "{case} is a row of a spreadsheet, so this check goes into a copy of it:", case=case
    ),
    "There is no prompt and no tool to draft from.": lambda: say(
        "acerto can't see this agent's instructions. Load the page again, and press Generate with AI to describe it."
    ),
    # The monitor
    "Nothing is graded: `monitor.expect`": lambda: say("Nothing is graded. Add a check under the monitor's Settings."),
    "The suite {suite} has no `monitor`": lambda suite: say("The monitor is off."),
    "Notices can't be sent: the variable": lambda: say(
        "Notices can't be sent. Paste their address again under the monitor's Settings."
    ),
    "The replies of {tools} are left out.": lambda tools: say(
        "The replies of {tools} are left out. To replay them, add the tools under Data.", tools=tools
    ),
}
# A sentence that tells the reader to write a key.
_KEY_ADVICE = re.compile(r"(?:^|\. |, )(?:[Ss]et|Add|[Gg]ive|Check|Use|Name|Write|Pick|Put) [^.]*`[a-z_][^`]*`.*\.$")


def _no_value(name: str) -> Message:
    return say(
        "{variable} has no value. Under Agent, add a variable named {name}, or give it in each test's Test data.",
        variable=f"{{{{{name}}}}}",
        name=name,
    )


@cache
def _rewording_of(code: str) -> Callable[..., Message] | None:
    if reword := next((reword for start, reword in _REWORDED.items() if code.startswith(start)), None):
        return reword
    if _KEY_ADVICE.search(code):
        # No page has a field for it.
        where = say("The pages can't change that: pass this on to whoever set the agent up.")
        return lambda **values: _Final.of("{advice} {where}", {"advice": Message.of(code, values), "where": where})
    return None


class _Final(Message):
    """A message that holds its own original, and so must not be reworded again."""


def for_people(message: Message) -> Message:
    """Replace advice about commands and keys with advice about the pages, at any depth of a message."""
    if not message.code or isinstance(message, _Final):
        return message
    values = {key: for_people(value) if isinstance(value, Message) else value for key, value in message.values.items()}
    if reword := _rewording_of(message.code):
        return reword(**{key: value for key, value in values.items() if "{" + key in message.code})
    parts = list(values.values())
    # The engine follows a missing variable with the names that a template may use, which no page shows.
    if (
        len(parts) == 2
        and getattr(parts[0], "code", "") == _no_value("").code
        and "Known" in getattr(parts[1], "code", "")
    ):
        return Message.of(parts[0].code, parts[0].values)
    return (
        message
        if all(values[key] is value for key, value in message.values.items())
        else Message.of(message.code, values)
    )
