"""A command with `input_prompt`: a chat in the terminal."""

import sys

import psutil

CHAT = """
    import os, sys, time
    print(os.getpid(), file=open("pids", "a"))
    print("Welcome! Type q to quit.")
    heard = []
    while True:
        heard.append(input("\\n\\x1b[1mYou:\\x1b[0m "))
        if heard[-1] == "crash":
            print("Let me see")
            sys.exit(print("no such order", file=sys.stderr))
        if heard[-1] == "quote":
            sys.stdout.write("It says\\nYou:\\nare welcome. You:")
            time.sleep(0.3)
        print(f" {len(heard)}: {heard[-1]}")
"""


def trials(project, *cases, prompt="You:", **suite):
    project.write("chat.py", CHAT)
    agent = {"command": [sys.executable, "chat.py"], "input_prompt": prompt}
    cases = [{"expect": {"matches": "."}} | case for case in cases]
    return [case.trials[0] for case in project.run({"agent": agent, "cases": cases, **suite}).cases]


def test_one_process_takes_a_whole_conversation_and_ends_with_its_trial(project):
    talk, quoted = trials(project, {"messages": ["Hola, ¿qué tal?", "Bye"]}, {"input": "quote"})
    assert [turn.output for turn in talk.turns] == ["1: Hola, ¿qué tal?", "2: Bye"]
    assert quoted.output == "It says\nYou:\nare welcome. You: 1: quote"
    pids = (project / "pids").read_text().split()
    assert len(pids) == 2 and not any(psutil.pid_exists(int(pid)) for pid in pids)


def test_a_program_that_ends_or_a_message_of_two_lines_is_an_error(project):
    ended, two_lines = trials(project, {"input": "crash"}, {"input": "one\ntwo"})
    assert (ended.status, two_lines.status) == ("error", "error")
    assert 'ended before it printed "You:". no such order' in ended.error and "one line at a time" in two_lines.error


def test_a_prompt_that_never_comes_is_an_error_that_shows_what_did(project):
    (trial,) = trials(project, {"input": "Hi"}, prompt="User:", timeout=3)
    assert trial.status == "error" and trial.turns[0].output.endswith("You:")
