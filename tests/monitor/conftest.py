from contextlib import ExitStack

import pytest

from support.monitored import Monitored
from support.workbench import serving_folder


@pytest.fixture
def watch(project):
    """`watch(**monitor)` serves a suite `shop` with that `monitor` section. `suite` holds its other keys."""
    with ExitStack() as servers:

        def start(suite=None, store=None, **monitor):
            monitor = {"expect": [{"contains": "good"}], "settle": 0, **monitor}
            project.write("suite.yaml", {"suite": "shop", **(suite or {}), "monitor": monitor})
            return Monitored(servers.enter_context(serving_folder(project.folder, store=store)))

        yield start
