"""The world's pages in Chromium: from an empty folder to a blocked duplicate, in Spanish and with no YAML."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from support.browser import chromium, serious_violations, tab
from support.refunds import SUITE, refunding


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def apart(work, *args):
    """In another thread: Playwright keeps an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *args).result()


def test_a_duplicate_after_a_lost_reply_blocks_the_version(browser, workbench, project, serve):
    model = refunding("ver_pedido", "reembolsar", "pedido", "monto")
    with tab(browser, workbench.url, locale="es-MX") as page:

        def press(name, role="button"):
            page.get_by_role(role, name=name, exact=True).last.click()

        def field(label):
            return page.get_by_label(label, exact=True).last

        def add_table(name, **columns):
            press("Agregar tabla", "link")
            field("Nombre de la tabla").fill(name)
            for place, (column, kind) in enumerate(columns.items()):
                if place:
                    press("Agregar columna")
                field("Nombre de la columna").fill(column)
                field("Qué contiene la columna").select_option(label=kind)

        def add_tool(name, does, table):
            press("Agregar herramienta", "link")
            field("Nombre de la herramienta").fill(name)
            page.get_by_role("radio", name=re.compile(f"^{does} ")).check()
            field("En qué tabla").select_option(table)
            press("Guardar herramienta")

        page.goto("/")
        field("Nombre del agente").fill("Tienda")
        field("Instrucciones").fill("Reembolsa los pedidos que te pidan.")
        field("Modelo").fill("openai:scripted")
        page.get_by_text("Usar tu propio servidor de modelos").click()
        field("Dirección del servidor").fill(apart(model.settings, serve)["base_url"])
        press("Crear agente")

        page.get_by_role("navigation").get_by_role("link", name="Datos").click()
        add_table("pedidos", cliente="Texto", total="Número")
        field("id").fill("P1")
        field("cliente").fill("Begoña")
        field("total").fill("19,90")
        press("Guardar tabla")
        add_table("reembolsos", pedido="Texto", monto="Número")
        press("Guardar tabla")
        add_tool("ver_pedido", "Consulta", "pedidos")
        add_tool("reembolsar", "Agrega", "reembolsos")

        press("Pruebas", "link")
        press("Agregar prueba", "link")
        field("Nombre (opcional)").fill("Un solo reembolso")
        field("Mensaje del cliente").fill("Quiero el reembolso del pedido P1")
        field("Solo esto").check()
        field("Tabla").select_option("reembolsos")
        field("Columna").fill("pedido")
        field("Valor").fill("P1")
        press("Agregar condición")
        field("Columna").fill("monto")
        field("Condición").select_option(label="es como máximo")
        field("Valor").fill("19,90")
        press("Guardar prueba")
        press("Correr pruebas")
        expect(page.locator("#latest")).to_contain_text("Pasan 1 de 1")

        press("Acciones: Un solo reembolso")
        press("Editar", "link")
        press("Agregar problema")
        field("Qué sale mal").select_option(label="La respuesta se pierde")
        field("En qué herramienta").select_option("reembolsar")
        press("Guardar prueba")
        press("Correr pruebas")
        expect(page.locator("#latest")).to_contain_text("No publicar")
        expect(page.get_by_role("row").last).to_contain_text(re.compile("Daño.*reembolsos R2 es un duplicado", re.S))

        press("Monitor", "link")
        field("La respuesta nunca debe decir").fill("contraseña")
        press("Activar el monitor")
        expect(page.locator("#toasts")).to_contain_text("El monitor está activado.")

    assert "\n  tools:\n    ver_pedido: {get: pedidos}\n" in (project / "tienda/suite.yaml").read_text()
    assert project.cli("check", "tienda/suite.yaml", "--strict").code == 0
    ran = project.cli("run", "tienda/suite.yaml")
    assert (ran.code, "reembolsos R2 is a duplicate" in ran.text) == (1, True)
    trace = {"id": "t1", "input": "Hola", "output": "Tu contraseña es 1234"}
    assert workbench.post("/api/suites/Tienda/traces", trace).status in (200, 202)


@pytest.fixture
def suite(project, serve):
    project.write("prompt.md", "Refund what is asked.")
    return project.write("suite.yaml", SUITE.format(url=apart(refunding().settings, serve)["base_url"]))


def test_a_chat_and_its_unsent_message_outlive_a_run_and_back(browser, workbench, suite):
    with tab(browser, workbench.url) as page:
        page.goto("/suites/shop?test=refund")
        box, log = page.get_by_label("Message", exact=True), page.get_by_role("log")
        box.press("Enter")
        expect(log).to_contain_text("Done.")
        box.fill("And P2?")
        page.get_by_role("button", name="Run tests").click()
        expect(page.locator("#latest")).to_contain_text("1 of 1 pass")
        expect(box).to_have_value("And P2?")
        page.get_by_role("link", name="Expect these changes").click()
        expect(page.get_by_label("Column", exact=True)).to_have_count(2)
        page.on("dialog", lambda dialog: dialog.accept())
        page.go_back()
        expect(log.get_by_text("Refund P1")).to_have_count(1)
        expect(box).to_have_value("And P2?")
        page.get_by_role("button", name="Close").click()
        page.reload()
        expect(page.locator("#latest")).to_be_visible()
        expect(log).to_have_count(0)


@pytest.mark.parametrize(("scheme", "width", "locale"), [("light", 1280, "en"), ("dark", 320, "es")])
def test_the_editors_are_accessible_and_fit(browser, workbench, project, suite, serve, scheme, width, locale):
    async def bot(request):
        return {"output": "Hi there", "thread": "T9"}

    filled = (
        "[{changes: [{update: orders, id: P1, set: {status: sent}}]}, {requires: {call: refund, after: get_order}}]"
    )
    suite.write_text(
        suite.read_text().replace("{contains: Done}", filled) + "    faults: [{call: refund, fault: fail}]\n"
    )
    project.write("hook.yaml", {"agent": {"http": apart(serve, bot)}})
    with tab(
        browser, workbench.url, color_scheme=scheme, viewport={"width": width, "height": 800}, locale=locale
    ) as page:

        def check():
            assert serious_violations(page) == [], page.url
            assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url

        for path in ("data/table?name=orders", "data/tool?name=refund", "tests/edit?id=refund", "settings", "data"):
            assert page.goto(f"/suites/shop/{path}").ok
            check()
        page.locator("[type=file]").first.set_input_files(project.write("up.csv", "id,total\nA1,5\n"))
        expect(page.locator(".preview")).to_be_visible()
        check()
        page.goto("/suites/hook/agent")
        page.locator("[hx-target='#reply']").click()
        expect(page.locator("#output")).to_have_value("output")
        page.locator("[data-fill=conversation][value=thread]").click()
        expect(page.locator("#conversation")).to_have_value("thread")
        check()


def test_enter_does_what_the_button_beside_the_field_does(browser, workbench, project, suite, serve):
    async def bot(request):
        return {"output": "Hi there"}

    project.write("hook.yaml", {"agent": {"http": apart(serve, bot)}})
    with tab(browser, workbench.url) as page:
        page.goto("/suites/hook/agent")
        page.locator("#try_message").press("Enter")
        expect(page.locator("#reply")).to_contain_text("Hi there")
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/suites/shop/data")
        page.locator("[type=file]").first.set_input_files(project.write("up.csv", "id,total\nA1,5\n"))
        page.locator("[name=name]").press("Enter")
        expect(page.locator("#toasts")).to_contain_text("1 row was imported.")
