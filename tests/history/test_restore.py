"""`acerto restore`: a version comes back, and nothing is lost."""

import re
import sys

import click
import pytest

from support.history import SETTINGS

CASES = "cases:\n  - id: a  # first\n    input: a\n    expected: ok\n"


def undo(team, ran):
    return team.cli("restore", *re.search(r"To undo: acerto restore suite.yaml (.*)", ran.out)[1].split())


def test_the_story_of_a_trimmed_prompt(team):
    team.suite(gate={"pass_rate": 0.5, "no_worse": True})
    team.project.write("answers.json", '{\n"b": "ok"\n}')
    first = team.run()
    assert first.verdict == "pass"

    team.project.write("answers.json", '{\n"b": "trimmed"\n}')
    blocked = team.cli("run")
    assert blocked.code == 1
    for words in ("1 case got worse: b.", "b  Fail  Worse", '-"b": "ok"', '+"b": "trimmed"'):
        assert words in blocked.out

    assert team.cli("promote", "b").code == 0
    assert "Regression case b-regression failed" in team.cli("run").out

    assert team.cli("restore", first.version[:6]).code == 0
    last = team.run()
    assert (last.verdict, last.version, last.summary.cases_passed) == ("pass", first.version, 4)


def test_an_edit_that_never_ran_is_stored_before_it_is_overwritten(team):
    first = team.run()
    team.project.write("answers.json", b'{"a": "never run"}\r\n')
    ran = team.cli("restore", first.run)
    assert ran.out.index('-{"a": "never run"}') < ran.out.index("is in place")
    assert team.run().version == first.version
    assert undo(team, ran).code == 0
    assert (team.project / "answers.json").read_bytes() == b'{"a": "never run"}\r\n'


def test_a_dry_run_and_a_no_change_nothing(team, monkeypatch):
    first = team.run()
    team.answers(a="no")
    assert "Nothing was changed" in team.cli("restore", first.run, "--dry-run").out
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(click, "confirm", lambda *_, **__: False)
    assert "Nothing was changed" in team.cli("restore", first.run).out
    assert "no" in (team.project / "answers.json").read_text()
    assert "is in place" in team.cli("restore", first.run, "--yes").out
    assert "nothing to write" in team.cli("restore", first.run).out


BLOCK = "# Ours.\nagent:\n  # The code.\n  python: agent.py:reply\n  version: {}  # bump me\n{}\n" + CASES
LAYOUTS = {
    "comments": (BLOCK.format("one", ""), BLOCK.format("two", "  watch:\n    - answers.json\n")),
    "number": (BLOCK.format("1", ""), BLOCK.format("2", "")),
    "decimal": (BLOCK.format('"1.10"', ""), BLOCK.format("1.20", "")),
    "flow": tuple(f"agent: {{python: 'agent.py:reply', version: {v}}}  # ours\n{CASES}" for v in ("one", "two")),
    "crlf": tuple(BLOCK.format(v, "").replace("\n", "\r\n") for v in ("one", "two")),
    "tools": tuple(
        "agent:\n  python: agent.py:reply\n"
        f"world:\n  tools:\n    quote: {{sample: {{days: {n}}}}}  # fixed\n{more}{CASES}"
        for n, more in ((3, ""), (4, "    mail: {action: true}\n"))
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_settings_and_tools_come_back_as_they_were_typed(team, layout):
    then, now = (text.encode() for text in LAYOUTS[layout])
    first = team.project.run(then)
    second = team.project.run(now)
    ran = team.cli("restore", first.version)
    assert (ran.code, (team.project / "suite.yaml").read_bytes()) == (0, then)
    undo(team, ran)
    assert team.run().version == second.version


def test_a_world_that_the_version_did_not_have_loses_its_tools(team):
    first = team.run()
    team.suite(world={"tools": {"mail": {"action": True}}})
    assert team.cli("restore", first.run).code == 0
    assert team.run().version == first.version


@pytest.mark.parametrize(("name", "other"), [("one", "two"), ("two", "one")])
def test_one_agent_is_restored_and_another_that_shares_its_anchor_is_not(team, name, other):
    text = "agents:\n  one: &base\n    python: agent.py:reply\n    version: {}\n"
    text += "  two:\n    <<: *base\n    watch: mood.json\n"
    first = team.project.run(text.format("old") + CASES, agent=name)
    bystander = team.project.run(text.format("new") + CASES, agent=other)
    assert team.cli("restore", first.version).code == 0
    assert [team.run(agent=agent).version for agent in (name, other)] == [first.version, bystander.version]


def test_a_version_can_be_given_to_another_agent_that_exists(team):
    team.suite(agents={"live": SETTINGS | {"version": "1"}, "next": SETTINGS | {"version": "2"}})
    live, candidate = team.run(agent="live"), team.run(agent="next")
    assert "Did you mean `live`?" in team.cli("restore", "2", "--agent", "liev").err
    ran = team.cli("restore", "2", "--agent", "live")
    assert team.run(agent="live").version == candidate.version
    undo(team, ran)
    assert team.run(agent="live").version == live.version


def test_deleted_files_come_back_although_the_suite_no_longer_loads(team):
    first = team.run()
    for name in ("agent.py", "answers.json"):
        (team.project / name).unlink()
    assert team.cli("restore", "latest").code == 0
    assert team.run().version == first.version


def test_watched_cases_are_not_taken_back(team):
    team.project.write("data/cases.csv", "id,input,expected\na,a,ok\n")
    team.suite(agent=SETTINGS | {"watch": ["data", "*.yaml", "answers.json"]}, cases="data/cases.csv")
    first = team.run()
    team.project.write("data/cases.csv", "id,input,expected\na,a,ok\nb,b,ok\n")
    team.answers(a="no")
    assert "data/cases.csv holds cases" in team.cli("restore", first.run).out
    assert team.run().summary.passed == 2


def test_a_watched_file_that_is_new_stays_and_the_restore_is_partial(team):
    team.suite(agent=SETTINGS | {"watch": "prompts/*.md"})
    team.project.write("prompts/one.md", "One")
    first = team.run()
    extra = team.project.write("prompts/two.md", "Two")
    ran = team.cli("restore", first.run)
    assert (ran.code, "prompts/two.md" in ran.out, extra.exists()) == (3, True, True)


@pytest.mark.parametrize(
    ("then", "now", "code"), [(b"small", b"x" * 3_000_000, 2), (b"x" * 3_000_000, b"small", 3)], ids=["now", "then"]
)
def test_a_file_too_large_to_store_is_neither_overwritten_nor_restored(team, then, now, code):
    team.suite(agent=SETTINGS | {"watch": "index.bin"})
    team.project.write("index.bin", then)
    first = team.run()
    file = team.project.write("index.bin", now)
    assert (team.cli("restore", first.run).code, file.read_bytes()) == (code, now)


def test_a_typed_secret_is_kept_and_never_replaced_by_its_mask(team, serve):
    async def handler(_):
        return "ok"

    url = serve(handler)

    def suite(version, **headers):
        team.suite(agent={"http": {"url": url, "headers": headers}, "version": version})

    suite("one", Authorization="Bearer first-typed-secret")
    first = team.run()
    suite("two", Authorization="Bearer second-typed-secret")
    ran = team.cli("restore", first.run)
    assert (ran.code, "typed-secret" in ran.text) == (0, False)
    assert "second-typed-secret" in (team.project / "suite.yaml").read_text()
    suite("three")
    assert "Put that value back by hand" in team.cli("restore", first.run).err


def test_a_file_outside_the_project_is_not_written_unless_it_is_watched_now(team, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "notes.md"
    outside.write_text("then")
    team.suite(agent=SETTINGS | {"watch": str(outside)})
    first = team.run()
    outside.write_text("now")
    team.suite()
    assert (team.cli("restore", first.run).code, outside.read_text()) == (3, "now")


def test_an_unknown_version_is_refused(team):
    team.run()
    ran = team.cli("restore", "zzzz")
    assert (ran.code, "names no single version" in ran.err) == (2, True)
