import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from acerto.importers.adopt.adoption import Adoption
    from acerto.importers.adopt.target import Target
    from acerto.model.values import Record
    from acerto.report.screen import Screen

_SUITE = Path("suite.yaml")


@click.command("adopt")
@click.argument("target", nargs=-1, required=True)
@click.option(
    "--say", "messages", multiple=True, required=True, metavar="MESSAGE", help="A message, for one case. Repeatable."
)
@click.option("--real", multiple=True, metavar="NAME|all", help="A tool that may really run, or all. Repeatable.")
@click.option(
    "--tool", "functions", multiple=True, metavar="MODULE:NAME", help="A function that is a tool. Repeatable."
)
@click.option(
    "--context", metavar="JSON|MODULE:NAME", help="The values of a framework's context, or a function that gives it."
)
@click.option("--args", metavar="JSON", help="Arguments by name for the agent's class or function.")
@click.option("--input-prompt", metavar="TEXT", help="What a chat in the terminal prints when it waits for a message.")
@click.option("--server", metavar="COMMAND", help="The command that starts the server behind a URL.")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    metavar="HOST[=URL]",
    help="A backend that the agent calls. Reads go on to it, or to URL, and writes are only recorded. Repeatable.",
)
@click.option(
    "--mcp", multiple=True, metavar="COMMAND", help="An MCP server that the agent starts, likewise. Repeatable."
)
@click.option(
    "--reads", multiple=True, metavar="NAME", help="An MCP tool or a POST that only reads, and may run. Repeatable."
)
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Time for each message.")
def command(
    target: tuple[str, ...],
    messages: tuple[str, ...],
    real: tuple[str, ...],
    functions: tuple[str, ...],
    context: str | None,
    args: str | None,
    input_prompt: str | None,
    server: str | None,
    hosts: tuple[str, ...],
    mcp: tuple[str, ...],
    reads: tuple[str, ...],
    timeout: float | None,
) -> int:
    """Write suite.yaml for an agent that you already have.

    TARGET is `module:NAME`, `file.py:NAME`, a URL, or a command after `--`. It finds the agent's tools, sends each
    message once, and writes what happened as a case for you to review. A tool really runs only if you agree, or name
    it with --real.

    Exits 3 where a message got no answer.

    \b
    Examples:
      acerto adopt support/main.py:agent --say "Refund order 7"
      acerto adopt shop.bot:reply --say "Where is order 7?" --real get_order
      acerto adopt http://localhost:8000/chat --say Hello --real all
      acerto adopt --say "Refund order 7" --host api.shop.test --input-prompt You: -- node chat.js
    """
    import asyncio

    from acerto.cli.outputs import Outputs
    from acerto.importers.adopt.adoption import Adoption, as_input
    from acerto.importers.adopt.target import Hints, inspect_target, risk_of_importing
    from acerto.model.errors import UsageError
    from acerto.runtime.evaluating import under_evaluation

    screen, inputs = Outputs({}).screen, [as_input(message) for message in messages]
    if _SUITE.exists():
        raise UsageError("suite.yaml is already here, and is left as it is. Move it, or run this in another folder.")
    hints = Hints(
        functions,
        _json_object("--context", context) if context and context.lstrip().startswith("{") else context,
        _json_object("--args", args) if args else None,
        input_prompt,
        _words("--server", server) if server else None,
        hosts,
        tuple(_words("--mcp", each) for each in mcp),
        reads,
    )
    names = {name.strip() for each in real for name in each.split(",")}
    all_real = "all" in names
    if not all_real and (risk := risk_of_importing(target)):
        _ask_to_go_on(risk)
    with under_evaluation():
        found = inspect_target(target, hints)
    adoption = Adoption(found, set() if all_real else _real_tools(found, names), all_real, inputs, timeout)
    asyncio.run(adoption.run())
    return _finish(adoption, screen)


def _json_object(option: str, text: str) -> "Record":
    """A key that the shell has filled in becomes `${NAME}` again, since this is written to suite.yaml."""
    from acerto.model.errors import UsageError
    from acerto.model.secrets import SECRET_NAME
    from acerto.model.values import parse_json

    for name, secret in os.environ.items():
        if secret and SECRET_NAME.search(name):
            text = text.replace(f'"{secret}"', f'"${{{name}}}"') if len(secret) >= 8 else text
    with suppress(ValueError):
        if isinstance(value := parse_json(text), dict):
            return value
    raise UsageError(f"""`{option}` takes a JSON object, such as '{{"user_id": 7}}'.""")


def _words(option: str, command: str) -> list[str]:
    from acerto.model.errors import UsageError

    with suppress(ValueError):
        if words := shlex.split(command):
            return words
    raise UsageError(f"`{option}` takes a command, such as 'node server.js'. Check its quotes.")


def _ask_to_go_on(risk: str, option: str = "--real all") -> None:
    from acerto.model.errors import UsageError

    if not sys.stdin.isatty():
        raise UsageError(f"{risk} Whatever it does would be real, so nothing was run. To allow that, add `{option}`.")
    if not click.confirm(f"{risk} Whatever it does will be real. Go on?", err=True):
        raise UsageError("Nothing was run.")


def _real_tools(target: "Target", named: set[str]) -> set[str]:
    """Those that --real names. With none named, the user is asked about each."""
    from acerto.model.errors import UsageError
    from acerto.model.message import nearest

    known = [tool.name for tool in target.tools]
    if target.unreplaceable:
        _ask_to_go_on(target.unreplaceable)
    if unknown := sorted(named - set(known)):
        advice = (
            "For a service's tool that only reads, use `--reads`." if target.services else nearest(unknown[0], known)
        )
        raise UsageError(f"The agent has no tool `{unknown[0]}`. {advice}")
    real = set(named)
    for tool in target.tools:
        if tool.hosted and tool.name not in named:
            _ask_to_go_on(f"acerto can't replace the tool {tool.name}.", f"--real {tool.name}")
            real.add(tool.name)
        elif not named and sys.stdin.isatty() and click.confirm(f"Let {tool.name} really run?", err=True):
            real.add(tool.name)
    return real


def _finish(adoption: "Adoption", screen: "Screen") -> int:
    from acerto.agents.frameworks.agent import seems_to_read
    from acerto.report.terminal import print_exchange
    from acerto.runner.open_suite import open_suite
    from acerto.studies.ledger import writes_of
    from acerto.suite.formats.writing import write_file

    tools, trials = adoption.target.tools, adoption.trials
    simulated = [tool.name for tool in tools if not (adoption.all_real or tool.name in adoption.real)]
    target = adoption.target
    services = [*target.hosts, *(" ".join(each["mcp"]) for each in target.services.values() if "mcp" in each)]
    lines = {
        "agent": [target.agent["python"]] if "python" in target.agent else [],
        "real": [tool.name for tool in tools if tool.name not in simulated] + (services if adoption.all_real else []),
        "reads only": [] if adoption.all_real else services,
        "simulated": simulated,
    }
    for label, names in lines.items():
        if names:
            screen.line((f"  {label:<11}", "dim"), ", ".join(names), hang=13)
    for trial in trials:
        screen.line()
        print_exchange(screen, trial, False)
        if not trial.answered:
            screen.line(("    error  ", "red"), trial.error or "", hang=11)
    screen.line()
    notes = list(target.notes)
    if target.unreplaceable and tools:
        notes.append(f"{target.unreplaceable} The suite can't see what it leaves out.")
    notes += dict.fromkeys(doubt for trial in trials for doubt in trial.doubts)
    if (tools or services) and all(trial.answered and not trial.calls for trial in trials):
        notes.append("The agent made no call, so there is nothing to explore. Use a message that makes it act.")
    elif (tools or services) and all(trial.answered and not writes_of(trial) for trial in trials):
        notes.append(
            "The agent wrote nothing, so explore can find little. If it should have, delete suite.yaml and use a "
            "message that gives it every detail and your go-ahead."
        )
    recorded = {call.tool for trial in trials for call in trial.calls if call.writes} - {tool.name for tool in tools}
    for name in sorted(filter(seems_to_read, recorded)):
        notes.append(f"{name} was taken for a write. If it only reads, add `--reads {shlex.quote(name)}`.")
    if any(call.tool in simulated for trial in trials for call in trial.calls):
        notes.append('A simulated tool answers {"ok": true}. If the agent needs a real reply, use `--real NAME`.')
    for note in notes:
        screen.line(("  note  ", "yellow"), note, hang=8)
    if not any(trial.answered for trial in trials):
        screen.line("No message got an answer, so nothing was written.")
        return 3
    write_file(_SUITE, lambda file: file.write(adoption.as_yaml().encode()))
    suite = open_suite(_SUITE)
    screen.line("Wrote suite.yaml. It says what the agent did, which may not be right: read it. Then:")
    screen.line("  acerto run suite.yaml")
    if suite.world:
        screen.line("  acerto explore suite.yaml")
    return 0 if all(trial.answered for trial in trials) else 3
