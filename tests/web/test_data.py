"""The Data tab: tables, tools, and both from a file."""

import pytest
import yaml

from support.forms import form_in, forms_in, words_of
from support.refunds import SUITE

DATA = "/suites/shop/data"


@pytest.fixture
def suite(project):
    project.write("prompt.md", "Refund what is asked.")
    return project.write("suite.yaml", SUITE.format(url="http://127.0.0.1:9/v1"))


@pytest.fixture
def bare(project):
    return project.write("suite.yaml", "suite: shop\nagent: {http: 'http://127.0.0.1:9/'}\n")


def world_of(suite):
    return yaml.safe_load(suite.read_text()).get("world")


def table(workbench, name):
    return form_in(workbench.get(f"{DATA}/table?name={name}"), "/data/table")


def new_table(workbench, name, columns, *rows):
    fields = [("name", name), ("revision", "")]
    for column, kind in columns.items():
        fields += [("column_name", column), ("column_kind", kind), ("column_was", "")]
    for id, *cells in rows:
        fields += [("row_was", ""), ("row_id", id), *(("cell", cell) for cell in cells)]
    return workbench.post(f"{DATA}/table", form=fields)


def upload(workbench, path, name, content):
    head = f'--b\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    return workbench.post(f"{DATA}/{path}", body=head.encode() + content + b"\r\n--b--\r\n", headers=headers)


def test_a_first_table_goes_to_a_file_of_its_own_with_values_of_each_kind(bare, workbench, project):
    columns = {"zip": "text", "total": "number", "paid": "boolean", "note": "text"}
    new_table(workbench, "pedidos", columns, ["P7", "007", "1.234,50", "sí", ""], ["", "no", "2,5", "no", ""])
    assert world_of(bare) == {"state": "data.yaml", "columns": {"pedidos": {"note": "text"}}}
    assert yaml.safe_load((project / "data.yaml").read_text())["pedidos"] == [
        {"id": "P7", "zip": "007", "total": 1234.5, "paid": True},
        {"id": "P8", "zip": "no", "total": 2.5, "paid": False},
    ]


def test_an_edit_changes_only_its_cell(suite, workbench):
    before = suite.read_text()
    table(workbench, "orders").send(workbench)
    assert suite.read_text() == before
    table(workbench, "orders").fill("cell", "sent", 1).send(workbench)
    assert suite.read_text() == before.replace("19.9, status: paid", "19.9, status: sent")


def test_a_page_of_a_long_table_leaves_the_other_pages_alone(bare, workbench, project):
    new_table(workbench, "items", {"n": "number"}, *([f"I{n}", str(n)] for n in range(120)))
    table(workbench, "items&page=2").fill("cell", "-1").remove("row_was", "row_id", "cell", nth=1).send(workbench)
    numbers = [row["n"] for row in yaml.safe_load((project / "data.yaml").read_text())["items"]]
    assert numbers == [*range(50), -1, *range(52, 120)]


@pytest.mark.parametrize(
    ("field", "value", "told"),
    [
        ("cell", "a lot", "In row P1, “total” is “a lot”"),
        ("row_id", "P2", "Two rows have the id P2"),
        ("column_name", "status", "Two columns are named “status”"),
        ("name", "refunds", "There is already a table named “refunds”"),
    ],
)
def test_a_table_that_is_refused_stays_in_the_form(suite, workbench, field, value, told):
    before, reply = suite.read_text(), table(workbench, "orders").fill(field, value).send(workbench)
    assert (reply.status, told in words_of(reply), suite.read_text()) == (422, True, before)
    assert form_in(reply, "/data/table").values(field)[0] == value


def test_a_second_editor_is_told_before_their_table_is_saved(suite, workbench):
    mine = table(workbench, "orders").fill("cell", "1")
    table(workbench, "orders").fill("cell", "2").send(workbench)
    refused = mine.send(workbench)
    assert (refused.status, world_of(suite)["state"]["orders"][0]["total"]) == (409, 2)
    form_in(refused, "/data/table").send(workbench)
    assert world_of(suite)["state"]["orders"][0]["total"] == 1


def test_a_renamed_table_keeps_its_tools(suite, workbench):
    table(workbench, "orders").fill("name", "pedidos").send(workbench)
    assert world_of(suite)["tools"]["get_order"] == {"get": "pedidos"}
    assert len(world_of(suite)["state"]["pedidos"]) == 2


@pytest.mark.parametrize("kind", ["get", "list", "create", "update", "delete", "action"])
def test_a_tool_is_made_from_what_it_does_and_its_removal_can_be_undone(suite, workbench, kind):
    before = suite.read_text()
    form = form_in(workbench.get(f"{DATA}/tool"), "/data/tool").fill("name", "new_one").fill("kind", kind)
    listed = form.fill("table", "orders").send(workbench)
    assert world_of(suite)["tools"]["new_one"] == {kind: True if kind == "action" else "orders"}
    removed = form_in(listed, "/tool/delete?name=new_one").send(workbench)
    assert suite.read_text() == before
    form_in(removed, "/undo/").send(workbench)
    assert "new_one" in world_of(suite)["tools"]


def test_what_a_test_uses_is_not_renamed_or_removed_and_the_test_is_named(suite, workbench):
    suite.write_text(suite.read_text().replace("{contains: Done}", "{calls: [refund]}\n    name: Pays back"))
    before = suite.read_text()
    renamed = form_in(workbench.get(f"{DATA}/tool?name=refund"), "/data/tool").fill("name", "pay").send(workbench)
    for reply in (renamed, workbench.post(f"{DATA}/tool/delete?name=refund")):
        assert "These tests use refund: “Pays back”. Edit them under Tests first" in words_of(reply)
    assert "These tools use the table" in workbench.post(f"{DATA}/table/delete?name=refunds").text
    assert suite.read_text() == before


def test_a_spreadsheet_is_previewed_and_becomes_a_table(bare, workbench, project):
    sheet = "Pedidos de marzo\nid;cliente;total;teléfono\nA1;Begoña;19,90;0555\nA2; Luis ;1.200,00;0777\n"
    preview = upload(workbench, "import", "pedidos.csv", sheet.encode("cp1252"))
    form = form_in(preview, "/data/import/")
    assert (form.values("role"), world_of(bare)) == (["id", "text", "number", "text"], None)
    done = form.send(workbench)
    assert yaml.safe_load((project / "data.yaml").read_text())["pedidos"] == [
        {"id": "A1", "cliente": "Begoña", "total": 19.9, "teléfono": "0555"},
        {"id": "A2", "cliente": "Luis", "total": 1200, "teléfono": "0777"},
    ]
    form_in(done, "/undo/").send(workbench)
    assert (world_of(bare), (project / "data.yaml").exists()) == (None, False)


@pytest.mark.parametrize("name", ["petstore-2.0.json", "conduit-3.1.yaml"])
def test_an_openapi_file_gives_all_its_tools_at_once(bare, workbench, data, name):
    done = upload(workbench, "openapi", name, (data / "openapi" / name).read_bytes())
    tools = workbench.get("/api/suites/shop").json["tools"]
    assert len(tools) > 10
    assert f"{len(tools)} tools were made from the file." in done.text
    assert all(tool["name"] in done.text for tool in tools)
    assert workbench.get("/suites/shop/tests/new").status == 200
    assert len(workbench.get("/api/suites").json["suites"]) == 1
    forms_in(done, "/openapi/delete")[0].send(workbench)
    assert world_of(bare) is None


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (b"a: [", "api.yaml"),
        (b"title: Notes", "is not an OpenAPI file"),
        (b"openapi: 3.0.0\npaths: {/a: {$ref: ../other.yaml}}", "refers to another file"),
        (b"openapi: 3.0.0\npaths: {/a: {get: {}}}\nagent: {command: [id]}", "the file would be a suite"),
    ],
)
def test_a_file_that_is_no_description_is_refused_and_not_kept(bare, workbench, project, content, told):
    assert told in words_of(upload(workbench, "openapi", "api.yaml", content))
    assert [path.name for path in project.folder.glob("*.yaml")] == ["suite.yaml"]


def test_a_variable_in_a_cell_stays_text(suite, workbench, project, monkeypatch):
    monkeypatch.setenv("SERVER_TOKEN", "s3cret-value-123")
    table(workbench, "orders").fill("cell", "${SERVER_TOKEN}", 1).send(workbench)
    assert table(workbench, "orders").values("cell")[1] == "${SERVER_TOKEN}"
