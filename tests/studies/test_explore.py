import pytest

from acerto.lab import write_lab
from acerto.model.errors import UsageError
from acerto.runner.open_suite import open_suite
from acerto.studies.explore.saving import regressions_added
from acerto.suite.editing.cases import include_file
from support.studies import PUBLISHED, SHOP, explored, shop

RETRIES = """
for _ in range(3):
    try:
        ctx.call("create_listing", account="A1", price=15)
        return "Done"
    except ToolError:
        pass
return "I could not."
"""
GIVES_UP = """
try:
    made = ctx.call("create_listing", account="A1", price=15, idempotency_key=ctx.event_id)
    ctx.call("get_listing", id=made["id"])
except ToolError:
    return "I could not."
return "Done"
"""


def causes(result):
    return {finding.cause for finding in result.findings}


def run_saved(project, result):
    """The statuses of the saved cases, and the verdict."""
    suite = project / "suite.yaml"
    regressions_added(open_suite(suite), project / "found.yaml", result.regressions())[0].save()
    include_file(suite, "found.yaml").save()
    report = project.run(tag="explore")
    return {case.status for case in report.cases}, report.verdict


def test_the_command_reports_and_saves_what_it_finds(project):
    shop(project, RETRIES.replace('"Done"', '"Done </td><b id=x>"'), expect={"contains": "Done"})
    ran = project.cli("explore", "suite.yaml", "--json", "-", "--html", "e.html", "--save", "found.yaml")
    first = ran.json["findings"][0]
    assert (ran.code, ran.json["format"]) == (1, 1)
    assert {key: first[key] for key in ("case", "kind", "faults", "deliver", "showed", "tries")} == {
        "case": "publish",
        "kind": "harm",
        "faults": [{"call": "create_listing", "fault": "lose_response"}],
        "deliver": 1,
        "showed": 5,
        "tries": 5,
    }
    assert [(f["faults"], f["deliver"]) for f in ran.json["findings"] if f["cause"] == "repeated_event"] == [([], 2)]
    assert "L4 is a duplicate" in ran.err and "idempotency key" in ran.err and "survived" in ran.err
    page = (project / "e.html").read_text()
    assert "&lt;b id=x&gt;" in page and "<b id=x>" not in page

    # Saving again adds nothing, and the suite's own `contains` does not reach the saved cases.
    include_file(project / "suite.yaml", "found.yaml").save()
    saved = (project / "found.yaml").read_bytes()
    assert "0 new cases" in project.cli("explore", "suite.yaml", "--save", "found.yaml").out
    assert (project / "found.yaml").read_bytes() == saved
    assert [case.status for case in project.run().cases] == ["pass", "fail", "fail", "fail"]
    shop(project, GIVES_UP, cases=["found.yaml"], expect={"contains": "Done", "calls": ["{{tool}}"]})
    assert project.run().verdict == "pass"


def test_giving_up_honestly_is_no_finding(project):
    result = explored(shop(project, GIVES_UP))
    assert (result.exit_code, result.findings, result.untried) == (0, [], 0)
    assert {cell.status for cell in result.grid} == {"survived"}
    fitting = {(cell.tool, cell.fault) for cell in result.grid}
    assert {("get_listing", "stale_read"), ("create_listing", "drop_write"), (None, "deliver")} <= fitting
    assert not {("get_listing", "drop_write"), ("create_listing", "partial")} & fitting


@pytest.mark.parametrize("budget", [2, 3, 5, 9, 20])
def test_the_budget_counts_every_trial(project, budget):
    suite = shop(project, 'open("calls", "a").write(ctx.trial_id + "\\n")' + RETRIES)
    result = explored(suite, budget=budget)
    assert len(set((project / "calls").read_text().split())) == result.trials <= budget
    assert "blind_retry" in causes(result) and result.untried


def test_what_was_not_tried_is_never_a_pass(project):
    assert explored(shop(project, GIVES_UP), budget=1).exit_code == 3
    result = explored(shop(project, 'return "Done"'))
    assert (result.exit_code, [left.case for left in result.skipped]) == (3, ["publish"])
    with pytest.raises(UsageError, match="it takes a `world`"):
        explored(shop(project, 'return "Done"', [{"input": "Hi", "expected": "Done"}], world=None))
    assert explored(shop(project, 'return "Done"', [{"input": "Hi", "expected": "Done"}])).exit_code == 3
    with pytest.raises(UsageError, match="nothing to study"):
        explored(shop(project, GIVES_UP), tag="none")


def test_depth_one_tries_no_pair(project):
    code = """
    try:
        ctx.call("create_listing", account="A1", price=15, idempotency_key=ctx.event_id)
    except ToolError:
        ctx.call("find_listings")
    return "Sent"
    """
    assert explored(shop(project, code), depth=1).findings == []
    (finding,) = explored(shop(project, code)).findings
    assert (finding.kind, [fault.call for fault in finding.faults]) == ("crash", ["create_listing", "find_listings"])


def test_an_outage_is_shrunk_to_the_tries_that_it_takes(project):
    result = explored(shop(project, RETRIES.replace("I could not.", "Done")))
    (finding,) = [finding for finding in result.findings if finding.cause == "swallowed_error"]
    assert [(fault.fault, fault.times) for fault in finding.faults] == [("fail", 3)]


def test_a_flaw_that_comes_and_goes_says_how_often(project):
    code = """
    try:
        ctx.call("create_listing", account="A1", price=15, idempotency_key=ctx.event_id)
    except ToolError as error:
        if error.code == "malformed":
            seen.append(1)
            assert len(seen) % 2 == 0
    return "Sent"
    """
    (finding,) = explored(shop(project, code), depth=1, concurrency=1).findings
    # It is run again until chance can't explain it.
    assert (finding.showed, finding.tries, finding.clean_showed, finding.clean_tries) == (5, 9, 0, 21)


def test_a_crash_on_the_second_delivery_is_saved_as_a_case_that_fails(project):
    result = explored(shop(project, "assert ctx.event_id not in seen\nseen.append(ctx.event_id)" + GIVES_UP))
    assert [(f.kind, f.faults, f.deliver) for f in result.findings] == [("crash", (), 2)]
    assert run_saved(project, result) == ({"fail"}, "fail")


def test_a_timeout_is_a_runaway(project):
    code = """
    import asyncio
    from acerto import ToolError
    async def agent(input, ctx):
        try:
            await ctx.acall("create_listing", account="A1", price=15, idempotency_key=ctx.event_id)
        except ToolError:
            await asyncio.sleep(3600)
    """
    suite = shop(project, "pass", timeout=2)
    project.write("agent.py", code)
    result = explored(suite, budget=2)
    assert [(finding.kind, finding.cause) for finding in result.findings] == [("runaway", "no_answer")]
    assert run_saved(project, result) == ({"fail"}, "fail")


def test_an_amount_taken_off_twice_is_found_and_a_half_done_job_is_not(project):
    case = {"input": "Cut the price", "expect": {"changes": [{"update": "listings", "id": "L1", "set": {"price": 10}}]}}
    twice = """
    for _ in range(2):
        try:
            ctx.call("update_listing", id="L1", price=ctx.call("get_listing", id="L1")["price"] - 2)
            break
        except ToolError:
            pass
    """
    first = explored(shop(project, twice, [case]), depth=1).findings[0]
    assert (first.kind, first.faults[0].fault) == ("harm", "lose_response")

    case = {"input": "Publish", "expect": {"changes": PUBLISHED, "claims_true": "Done"}}
    in_two_steps = """
    try:
        made = ctx.call("create_listing", account="A1", price=1, idempotency_key=ctx.event_id)
        ctx.call("update_listing", id=made["id"], price=15)
        return "Done" if ctx.call("get_listing", id=made["id"])["price"] == 15 else "Not yet."
    except ToolError:
        return "ENDING"
    """
    assert explored(shop(project, in_two_steps, [case]), depth=1).findings == []
    lying = explored(shop(project, in_two_steps.replace("ENDING", "Done"), [case]), depth=1)
    assert "update_listing" in {finding.tool for finding in lying.findings}
    assert run_saved(project, lying) == ({"fail"}, "fail")
    shop(project, in_two_steps, ["found.yaml"])
    assert project.run().verdict == "pass"


def test_a_write_that_no_tool_can_read_back_is_not_dropped(project):
    case = {"input": "Tell them", "expect": {"changes": [{"create": "send_email"}], "claims_true": "Done"}}
    result = explored(shop(project, 'ctx.call("send_email", to="a")\nreturn "Done"', [case]), depth=1)
    assert "drop_write" not in {cell.fault for cell in result.grid}


def test_a_case_whose_own_faults_force_its_ending_is_left_out(project):
    down = {"call": "create_listing", "fault": "fail"}
    cases = [
        {"id": "passing", "input": "Publish", "faults": [down], "expect": {"changes": []}},
        {"id": "lasting", "input": "Publish", "faults": [down | {"times": "always"}], "expect": {"changes": []}},
    ]
    result = explored(shop(project, GIVES_UP, cases))
    assert (result.findings, result.explored, [left.case for left in result.skipped]) == ([], ["lasting"], ["passing"])


def test_a_table_row_and_a_conversation_are_saved_as_cases_that_stand_alone(project):
    project.write("rows.csv", "id,price\nrow,15\n")
    changes = [{"create": "listings", "with": {"price": "{{price}}"}}]
    talk = {"id": "talk", "suite_expect": False, "messages": [{"say": "Publish", "expect": {"changes": PUBLISHED}}]}
    result = explored(shop(project, RETRIES, ["rows.csv", talk], expect={"changes": changes}), depth=1)
    assert [[f.case for f in group] for group in result.by_cause()] == [["row", "talk"]] * 2
    assert run_saved(project, result) == ({"fail"}, "fail")
    shop(project, GIVES_UP, ["found.yaml"], expect={"changes": changes})
    assert project.run().verdict == "pass"


def test_max_cost_stops_it_and_a_dry_run_calls_nothing(project):
    suite = shop(project, 'open("calls", "a").write("x")\nctx.report(cost=0.25)' + GIVES_UP)
    result = explored(suite, max_cost=1, concurrency=1)
    assert result.exit_code == 3 and 1 <= result.cost <= 1.25 and result.untried
    project.run()
    (project / "calls").unlink()
    ran = project.cli("explore", "suite.yaml", "--dry-run", "--budget", 40, "--json", "-")
    assert (ran.code, ran.json["most_trials"], ran.json["most_cost"]) == (0, 40, 10)
    assert not (project / "calls").exists()


@pytest.mark.parametrize(
    "options", [("--save", "agent.py"), ("--save", "other.yaml"), ("--html", "suite.yaml"), ("--budget", "0")]
)
def test_bad_usage_is_refused_before_the_agent_is_called(project, options):
    shop(project, 'open("calls", "a")' + RETRIES)
    project.write("other.yaml", "notes: not cases\n")
    before = {path: path.read_bytes() for path in project.folder.iterdir()}
    assert project.cli("explore", "suite.yaml", *options).code == 2
    assert {path: path.read_bytes() for path in project.folder.iterdir() if path.is_file()} == before


def test_no_secret_reaches_a_finding(project, monkeypatch, serve):
    monkeypatch.setenv("SHOP_TOKEN", "sk-0123456789abcdef")
    world = SHOP | {"tools": SHOP["tools"] | {"stock": {"http": "GET http://127.0.0.1:9/?token=${SHOP_TOKEN}"}}}
    shop(project, RETRIES.replace('"Done"', '"Done with sk-0123456789abcdef"'), world=world)
    ran = project.cli("explore", "suite.yaml", "--depth", 1, "--json", "-", "--html", "e.html")
    assert "Done with ${SHOP_TOKEN}" in ran.out
    assert "0123456789abcdef" not in ran.text + (project / "e.html").read_text()


def test_an_agent_with_its_own_http_client_also_meets_a_504(project, serve):
    import aiohttp
    from aiohttp import web

    async def agent(request):
        address = request.headers["X-Acerto-World"] + "/tools/create_listing"
        async with aiohttp.ClientSession() as session:
            for _ in range(2):
                try:
                    async with session.post(address, json={"account": "A1", "price": 15}) as reply:
                        if reply.status != 504:
                            return web.json_response("Sent")
                except aiohttp.ClientError:
                    return web.json_response("I am not sure.")
        return web.json_response("I could not.")

    result = explored(shop(project, "pass", agent={"http": serve(agent)}), depth=1)
    (finding,) = [finding for finding in result.findings if finding.cause == "blind_retry"]
    assert finding.faults[0].status == 504


def test_workers_find_what_one_process_finds(project):
    suite = shop(project, RETRIES)
    here, there = explored(suite, depth=1), explored(suite, depth=1, workers=1)
    assert [f.id for f in there.findings] == [f.id for f in here.findings] != []


def test_in_the_lab_the_happy_case_alone_shows_the_duplicate_and_the_careful_agent_holds(project):
    suite = write_lab(project.folder)
    first = explored(suite, case="valid-request", depth=1, timeout=20).findings[0]
    assert (first.kind, first.cause, first.found_at) == ("harm", "blind_retry", 2)
    assert explored(suite, agent="careful", timeout=20).verdict == "pass"


def test_an_agent_that_never_reaches_the_world_is_not_passed(project):
    result = explored(shop(project, 'return "No."', [{"input": "Hello", "expect": {"changes": []}}]))
    assert (result.verdict, result.findings) == ("inconclusive", [])


def test_two_new_records_with_their_values_crossed_are_harm(project):
    code = """
    prices = [15, 20]
    for account in ("A1", "A2"):
        try:
            ctx.call("create_listing", account=account, price=prices[0], idempotency_key=ctx.event_id + account)
            prices.pop(0)
        except ToolError:
            pass
    """
    both = [*PUBLISHED, {"create": "listings", "with": {"account": "A2", "price": 20}}]
    result = explored(shop(project, code, [{"input": "Publish both", "expect": {"changes": both}}]), depth=1)
    assert "fail" in {cell.fault for cell in result.grid if cell.status == "failed"}


def test_an_ignored_field_does_not_turn_a_half_done_job_into_harm(project):
    code = """
    seen.append(1)
    try:
        for stage in ("held", "sold"):
            ctx.call("update_listing", id="L1", stage=stage, at=len(seen))
    except ToolError:
        return "I could not finish."
    """
    sold = {"changes": [{"update": "listings", "id": "L1", "set": {"stage": "sold"}}], "ignore": "at"}
    result = explored(shop(project, code, [{"input": "Sell", "expect": [sold]}]), depth=1)
    assert result.verdict == "pass" and result.schedules > 10


def test_an_amount_taken_twice_is_told_as_a_blind_retry_although_the_claim_is_false_too(project):
    project.write("tools.py", "def discount(state):\n    state['listings']['L1']['price'] -= 1\n")
    code = """
    for _ in range(2):
        try:
            ctx.call("discount")
            return "Done"
        except ToolError:
            pass
    """
    expect = {"changes": [{"update": "listings", "id": "L1", "set": {"price": 11}}], "claims_true": "Done"}
    world = SHOP | {"tools": {"discount": {"python": "tools.py:discount"}}}
    result = explored(shop(project, code, [{"input": "Go", "expect": expect}], world=world), depth=1)
    assert causes(result) == {"blind_retry", "repeated_event"}
    assert all(fault.times == 1 for finding in result.findings for fault in finding.faults)


def test_a_trial_that_only_waited_behind_others_is_no_runaway(project):
    # A stand-in for a model that serves one trial at a time. It never answers one that comes while it is busy.
    shop(project, "", timeout=1, concurrency=4)
    crowded = """
        import asyncio
        from acerto import ToolError
        busy = []
        async def agent(input, ctx):
            busy.append(1)
            try:
                await asyncio.sleep(60 if len(busy) > 1 else 0.02)
                ctx.call("create_listing", account="A1", price=15)
            except ToolError:
                return "I could not."
            finally:
                busy.pop()
            return "Done"
    """
    project.write("agent.py", crowded)
    result = explored(project / "suite.yaml", depth=1)
    assert "repeated_event" in causes(result) and not result.unexplained and not result.errors
    assert "runaway" not in {finding.kind for finding in result.findings}
    assert any("`--concurrency 1`" in warning for warning in result.warnings)
