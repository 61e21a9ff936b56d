"""Takes workbench.png, with the tests' scripted shop. It needs `chromium` on PATH."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.browser import chromium, tab
from support.servers import serving, wait_until
from support.shop import PROMPT, RULE, shop_model
from support.workbench import serving_folder

SUITE = "/api/suites/Shop%20support"

with TemporaryDirectory() as folder, serving(shop_model().handle) as model, serving_folder(Path(folder)) as client:
    agent = {"name": "Shop support", "prompt": PROMPT, "model": "openai:scripted", "base_url": f"{model}/v1"}
    client.post("/api/suites", agent)
    client.send("PATCH", f"{SUITE}/agent", {"tools": [{"name": "find_order", "sample": {"arrives": "Friday"}}]})
    late = {"name": "Late order", "messages": ["Where is order 1042?"], "must_run": ["find_order"], "critical": True}
    hello = {"name": "Greeting", "messages": ["Hello!"], "should_happen": "It offers help."}
    for test in (late | {"should_happen": "It gives the delivery date."}, hello):
        client.post(f"{SUITE}/tests", test)
    for id in client.post(f"{SUITE}/generate").json["added"]:
        client.send("PATCH", f"{SUITE}/tests/{id}", {})
    for prompt in (PROMPT, PROMPT, PROMPT.replace(RULE, "Answer from memory.")):
        client.send("PATCH", f"{SUITE}/agent", {"prompt": prompt, "run_on_save": True})
        wait_until(lambda: not client.get(SUITE).json["running"])
    with chromium() as browser, tab(browser, client.url, viewport={"width": 1200, "height": 790}) as page:
        page.goto(SUITE.removeprefix("/api"))
        page.screenshot(path=Path(__file__).with_name("workbench.png"))
