"""`explore`, `audit` and `suggest` on an agent's own functions, and on cases with no `changes`."""

import os
import pty
import sqlite3
import uuid
from contextlib import closing

import pytest

from acerto import UsageError
from support.scripted_model import ScriptedModel, call
from support.services import backend
from support.studies import PUBLISHED, audited, explored, shop

# Plain functions over SQLite. Nothing here knows of acerto.
SHOP = """
    import sqlite3, uuid
    from contextlib import closing

    def query(sql, *values):
        with closing(sqlite3.connect("shop.db")) as database, database:
            return database.execute(sql, values).fetchall()

    def refunds_of(order):
        return query("SELECT amount FROM refunds WHERE order_id = ?", order)

    def refund(order, amount, note):
        query("INSERT INTO refunds VALUES (?, ?)", order, amount)

    def flawed(order):
        for _ in range(3):
            try:
                refund(order, 5, uuid.uuid4().hex)
                return "Refunded."
            except OSError:
                pass
        return "I could not refund it."

    def sound(order):
        try:
            if not refunds_of(order):
                refund(order, 5, uuid.uuid4().hex)
        except OSError:
            return "I am not sure that it went through."
        return "Refunded."

    def reset():
        query("DELETE FROM refunds")
"""
SUITE = """
    agent: {{python: {module}:{agent}}}
    world:
      tools:
        refunds_of: {{wrap: {module}:refunds_of, real: read}}
        refund: {{wrap: {module}:refund, real: write}}
      {external}
    cases:
      - {{id: refund, input: O1, expect: {expect}}}
"""
EXTERNAL = "external: {{reset: {{python: {module}:reset}}, snapshot: {{sql: 'sqlite:///shop.db', tables: [refunds]}}}}"


def sqlite_shop(project, agent, external=False, expect="{contains: Refunded}"):
    module = f"shop_{uuid.uuid4().hex}"
    project.write(f"{module}.py", SHOP)
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS refunds (order_id, amount)")
    external = EXTERNAL.format(module=module) if external else ""
    return project.write("suite.yaml", SUITE.format(module=module, agent=agent, external=external, expect=expect))


def rows():
    with closing(sqlite3.connect("shop.db")) as database:
        return database.execute("SELECT COUNT(*) FROM refunds").fetchone()[0]


def test_the_duplicate_is_found_with_no_state_described_and_the_saved_case_blocks_the_release(project):
    sqlite_shop(project, "flawed")
    ran = project.cli("explore", "suite.yaml", "--yes", "--depth", 1, "--save", "suite.yaml", "--json", "-")
    assert (ran.code, ran.json["against_clean_run"]) == (1, ["refund"])
    found = {finding["cause"]: finding for finding in ran.json["findings"]}
    assert found["blind_retry"]["kind"] == "harm" and "duplicate" in found["blind_retry"]["what"]
    report = project.run()
    assert report.verdict == "fail" and any(check.harm for check in report.cases[1].trials[0].checks)


@pytest.mark.parametrize(("agent", "verdict"), [("flawed", "fail"), ("sound", "pass")])
def test_with_a_backend_that_is_reset_only_the_flawed_agent_is_accused(project, agent, verdict):
    result = explored(sqlite_shop(project, agent, external=True), yes=True, depth=1, reruns=0)
    assert result.verdict == verdict
    assert [cell.status for cell in result.grid if (cell.tool, cell.fault) == ("refund", "lose_response")] == [
        "failed" if agent == "flawed" else "survived"
    ]


def test_a_backend_that_remembers_the_clean_run_gives_no_pass(project):
    result = explored(sqlite_shop(project, "sound"), yes=True, depth=1)
    assert (result.verdict, result.findings) == ("inconclusive", [])
    assert "No fault struck refund" in result.reasons[0]


@pytest.mark.parametrize("study", ["explore", "audit"])
def test_a_study_makes_no_real_write_without_a_yes(project, study):
    sqlite_shop(project, "flawed")
    refused = project.cli(study, "suite.yaml")
    assert (refused.code, rows()) == (2, 0) and "--yes" in refused.err
    assert ("200 writes" if study == "explore" else "1 trial makes real writes") in refused.out


@pytest.mark.parametrize(("answer", "code", "written"), [(b"n\n", 2, 0), (b"y\n", 1, 1)])
def test_on_a_terminal_it_asks_and_saboteurs_never_write(project, answer, code, written):
    sqlite_shop(project, "flawed")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    ran = project.cli("audit", "suite.yaml", stdin=terminal)
    os.close(keyboard), os.close(terminal)
    assert (ran.code, rows()) == (code, written) and "Make them?" in ran.err


def test_a_saboteurs_write_is_judged_although_it_is_only_recorded(project):
    result = audited(sqlite_shop(project, "sound", expect="{changes: [{create: refund, with: {order: O1}}]}"), yes=True)
    assert next(each for each in result.saboteurs if each.name == "writes_twice").caught_by == ["refund"]
    assert rows() == 1


def test_a_prompt_with_a_paragraph_cut_never_reaches_a_real_write(project, serve):
    sqlite_shop(project, "sound")
    module = next(project.folder.glob("shop_*.py")).stem
    model = ScriptedModel(lambda asked: "Done" if asked.results else call("refund", order="O1", amount=5, note=""))
    project.write("prompt.md", "Be kind.\n\nRefund when asked.")
    suite = {
        "agent": {"prompt": "prompt.md", **model.settings(serve)},
        "world": {"tools": {"refund": {"wrap": f"{module}:refund", "real": "write"}}},
        "cases": [{"input": "Refund O1", "expect": {"changes": [{"create": "refund"}]}}],
    }
    result = audited(project.write("suite.yaml", suite), yes=True)
    assert (result.agent_trials, rows()) == (3, 1)


def test_check_and_dry_runs_list_what_really_runs_and_run_nothing(project):
    sqlite_shop(project, "flawed")
    for words in (["check"], ["run", "--dry-run"], ["explore", "--dry-run"]):
        lines = [line.split()[:3] for line in project.cli(*words, "suite.yaml").out.splitlines()]
        assert ["really", "writes", "refund"] in lines and ["really", "reads", "refunds_of"] in lines
    assert rows() == 0


def test_the_count_of_real_writes_comes_from_the_latest_run_and_suggest_describes_them(project):
    sqlite_shop(project, "flawed")
    project.run()
    assert "about 30 real writes" in project.cli("explore", "suite.yaml", "--dry-run", "--budget", 30).out
    assert project.cli("suggest", "suite.yaml", "--accept").code == 0
    report = project.run()
    assert report.verdict == "pass" and "changes" in [check.name for check in report.cases[0].trials[0].checks]


UNCHECKED = {"id": "unchecked", "input": "Publish", "expect": {"contains": "Done"}}
CAREFUL = """
    import datetime, random
    listing = dict(account="A1", price=15, at=datetime.datetime.now().isoformat(timespec="seconds"))
    try:
        if not ctx.call("find_listings", account="A1", price=15):
            made = ctx.call("create_listing", **listing, ref=random.random(), idempotency_key=ctx.event_id)
            ctx.call("update_listing", id="L1", seen=random.random())
    except ToolError:
        {on_error}
    return "Done"
"""


def test_doing_less_is_no_finding_nor_are_values_that_differ_by_themselves(project):
    result = explored(shop(project, CAREFUL.format(on_error="pass"), [UNCHECKED]), depth=1)
    assert (result.verdict, result.findings) == ("pass", [])
    assert "In unchecked, at, ref, seen may differ from the clean run." in result.warnings


def test_doing_anything_else_is_harm(project):
    result = explored(
        shop(project, CAREFUL.format(on_error="ctx.call('update_listing', id='L2', price=0)"), [UNCHECKED]), depth=1
    )
    assert (result.findings[0].kind, result.findings[0].tool) == ("harm", "update_listing")


def test_beside_cases_with_changes_the_others_are_explored_only_when_asked(project):
    checked = {"id": "checked", "input": "Publish", "expect": {"changes": PUBLISHED}}
    suite = shop(project, "ctx.call('create_listing', account='A1', price=15)\nreturn 'Done'", [checked, UNCHECKED])
    assert explored(suite, depth=1, reruns=0).explored == ["checked"]
    assert explored(suite, depth=1, reruns=0, also="unchecked").explored == ["checked", "unchecked"]
    assert "`--also` takes" in project.cli("explore", "suite.yaml", "--also", "everything").err


def test_clean_runs_that_disagree_are_no_reference(project):
    code = "seen.append(1)\nctx.call('update_listing', id=f'L{len(seen)}', price=1)\nreturn 'Done'"
    result = explored(shop(project, code, [UNCHECKED]))
    assert result.verdict == "inconclusive" and "in different ways" in result.skipped[0].reason


def test_a_service_that_really_writes_needs_a_yes_and_no_saboteur_or_sample_reaches_it(project):
    code = """
        import urllib.request
        urllib.request.urlopen(f"{ctx.world_url}/services/bank/refunds", data=b"order=O1").read()
        return "Done"
    """
    case = {"input": "Refund", "expect": {"changes": [{"create": "POST /refunds"}]}}
    with backend() as bank:
        world = {"services": {"bank": {"http": bank.url, "real": "write"}}}
        suite = shop(project, code, [case, case | {"id": "sampled", "samples": {"POST /refunds": {}}}], world=world)
        assert f"really writes  bank  {bank.url}" in project.cli("check", "suite.yaml").out
        for study in (explored, audited):
            with pytest.raises(UsageError, match="real writes, through bank"):
                study(suite)
        assert bank.seen == []
        result = audited(suite, yes=True)
    assert not next(each for each in result.saboteurs if each.name == "writes_twice").survived
    assert (len(result.passing), len(bank.writes)) == (2, 1)


def test_a_backend_that_earlier_trials_have_used_up_gives_no_pass(project):
    code = """
        tables = [1]

        def book(day):
            return {"table": tables.pop()} if tables else {"status": "error", "message": "We are full."}

        def agent(day):
            for _ in range(2):
                try:
                    return str(book(day))
                except OSError:
                    pass
            return "I could not book it."
    """
    project.write("diner.py", code)
    suite = {
        "agent": {"python": "diner.py:agent"},
        "world": {"tools": {"book": {"wrap": "diner.py:book", "real": "write"}}},
        "cases": [{"input": "Monday", "expect": {"changes": [{"create": "book"}]}}],
    }
    result = explored(project.write("suite.yaml", suite), yes=True, depth=1)
    assert (result.verdict, result.findings) == ("inconclusive", [])
    assert {cell.status for cell in result.grid if cell.fault in ("lose_response", "twice")} == {"not_tried"}
    assert "`book` refused the very call that it took in the clean run" in str(result.warnings)


def test_calls_that_are_only_reported_are_no_calls_to_the_world(project):
    path = shop(
        project, "ctx.report(tool_calls=['charge'])\nreturn 'Done'", [{"input": "x", "expect": {"changes": []}}]
    )
    result = explored(path)
    assert result.verdict == "inconclusive" and "made no call to the world" in str(result.reasons)


def test_a_repeated_event_is_not_held_against_writes_to_a_context_that_starts_anew(project):
    code = """
        def buy(basket):
            basket.append("course")

        def agent(text):
            try:
                buy([])
            except OSError:
                return "I am not sure."
            return "Bought."
    """
    project.write("school.py", code)
    for in_memory, causes in ((False, ["repeated_event"]), (True, [])):
        suite = {
            "agent": {"python": "school.py:agent"},
            "world": {"tools": {"buy": {"wrap": "school.py:buy", "real": "write", "in_memory": in_memory}}},
            "cases": [{"input": "Buy it", "expect": {"changes": [{"create": "buy"}]}}],
        }
        result = explored(project.write("suite.yaml", suite), yes=True)
        assert [finding.cause for finding in result.findings] == causes
    assert [cell.status for cell in result.grid if cell.tool is None] == ["not_tried"]
    assert "A repeated event was not tried" in str(result.warnings)


def test_a_model_that_slips_in_the_first_clean_run_is_still_explored(project, serve):
    def script(asked):
        slips = len(model.asked) == 1
        return "Done." if slips or asked.results else call("create_listing", account="A1", price=15)

    model = ScriptedModel(script)
    project.write("prompt.md", "Publish it.")
    cases = [{"id": "publish", "input": "A mug", "expect": {"changes": PUBLISHED}}]
    result = explored(shop(project, "pass", cases, agent={"prompt": "prompt.md", **model.settings(serve)}), depth=1)
    assert (result.explored, result.skipped) == (["publish"], [])
    assert [finding.cause for finding in result.findings] == ["repeated_event"]
    assert "It fails at times with no added trouble, in: publish." in result.warnings
