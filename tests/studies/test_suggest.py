from support.studies import shop

AGENT = """
seen.append(1)
if input == "publish":
    ctx.call("create_listing", account="A1", price=15, note=f"try {len(seen)}", idempotency_key=ctx.event_id)
if input == "erratic":
    ctx.call("update_listing", id="L1", price=len(seen))
return "Done"
"""
CASES = """
# Kept as typed.
- {id: publish, input: publish, expect: {contains: Done}}   # And this.
- id: chat
  input: hello
  expect: {contains: Sorry, not: true}
- {id: erratic, input: erratic, expected: Done}
- {id: failing, input: publish, expected: Nope}
"""


def test_it_proposes_what_every_passing_trial_did_and_writes_only_when_told(project):
    shop(project, AGENT, ["cases.yaml"], repeat=2, concurrency=1)
    before = project.write("cases.yaml", CASES).read_text()
    assert "no run yet" in project.cli("suggest", "suite.yaml").err
    project.run()
    ran = project.cli("suggest", "suite.yaml", "--json", "-")
    assert {each["case"]: each["checks"] for each in ran.json["suggestions"]} == {
        "publish": [
            {"changes": [{"create": "listings", "with": {"account": "A1", "price": 15}}]},
            {"calls": ["create_listing"]},
        ],
        "chat": [{"changes": []}],
        "erratic": [{"calls": ["update_listing"]}],
    }
    assert [left["case"] for left in ran.json["skipped"]] == ["erratic", "failing"]
    assert (project / "cases.yaml").read_text() == before

    assert project.cli("suggest", "suite.yaml", "--accept").code == 0
    assert "# Kept as typed." in (after := (project / "cases.yaml").read_text()) and "# And this." in after
    report = project.run()
    assert [case.status for case in report.cases] == ["pass", "pass", "pass", "fail"]
    assert [check.name for check in report.cases[0].trials[0].checks] == ["contains", "changes", "calls"]


def test_a_case_that_was_edited_since_the_run_gets_nothing(project):
    shop(project, AGENT, [{"id": "a", "input": "hello", "expected": "Done"}])
    project.run()
    shop(project, AGENT, [{"id": "a", "input": "publish", "expected": "Done"}])
    assert "has changed since that run" in project.cli("suggest", "suite.yaml").out
