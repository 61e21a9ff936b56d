"""Renaming a suite, and deleting one."""

from support.forms import form_in, words_of


def rename(workbench, name):
    return form_in(workbench.get("/suites/shop/settings"), "/rename").fill("name", name).send(workbench)


def test_a_renamed_suite_keeps_its_results_and_its_comments(shop, workbench, run, project):
    before, first = shop.read_text(), run()
    assert "Renamed." in rename(workbench, "Tienda ñ").text
    assert shop.read_text() == before.replace("suite: shop", "suite: Tienda ñ")
    now = workbench.get("/api/suites/Tienda%20%C3%B1").json
    assert (now["run"], now["verdict"], now["stale"]) == (first["run"], "pass", None)
    assert workbench.get(f"/suites/Tienda%20%C3%B1/runs/{first['run']}/cases/0").status == 200
    assert workbench.get("/suites/shop").status == 404


def test_a_name_that_is_taken_is_refused_and_kept(shop, workbench, project):
    project.write("other.yaml", {"agent": {"recorded": "reply"}})
    reply = rename(workbench, "other")
    assert (reply.status, form_in(reply, "/rename").values("name")) == (409, ["other"])


def test_a_stopped_agent_is_not_let_go_by_a_new_name(shop, workbench, project):
    shop.write_text(shop.read_text() + "monitor: {expect: {never_calls: [refund]}}\n")
    assert project.cli("switch", "suite.yaml", "stop").code == 0
    assert "This agent is stopped or limited" in words_of(rename(workbench, "fresh"))


def test_a_deleted_suite_can_be_brought_back_whole(shop, workbench, run, project):
    before, first = shop.read_bytes(), run()
    home = form_in(workbench.get("/suites/shop/settings"), "/delete").send(workbench)
    assert (workbench.get("/api/suites").json["suites"], (project / "suite.yaml.deleted").read_bytes()) == ([], before)
    form_in(home, "/undo/").send(workbench)
    assert (shop.read_bytes(), workbench.get("/api/suites/shop").json["run"]) == (before, first["run"])
    assert not (project / "suite.yaml.deleted").exists()
