from concurrent.futures import ThreadPoolExecutor

import pytest

from support.servers import wait_until
from support.shop import shop_model, write_shop
from support.workbench import workbench  # noqa: F401


@pytest.fixture
def model(serve):
    scripted = shop_model()
    # From another thread: Playwright keeps an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        scripted.url = pool.submit(scripted.settings, serve).result()["base_url"]
    return scripted


@pytest.fixture
def shop(project, model):
    """The path of a suite written by hand, with comments and odd spacing."""
    return write_shop(project, model.url)


@pytest.fixture
def run(workbench):  # noqa: F811
    """Runs a suite through the API, and gives its standing once the run has ended."""

    def run_to_end(name="shop", **options):
        started = workbench.post(f"/api/suites/{name}/runs", options)
        assert started.status == 202, started.text
        wait_until(lambda: not workbench.get(f"/api/suites/{name}").json["running"])
        return workbench.get(f"/api/suites/{name}").json

    return run_to_end
