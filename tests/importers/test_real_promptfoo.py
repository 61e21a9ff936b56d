import json
import os
import subprocess

import pytest

from support.programs import program_that_calls_home
from support.promptfoo_tests import PASSES, write_config


@pytest.mark.opt_in
def test_promptfoo_itself_gives_the_outcomes_that_the_import_is_held_to(project):
    command = [program_that_calls_home("ACERTO_TEST_PROMPTFOO"), "eval", "-c", write_config(project), "-o", "out.json"]
    env = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1", "PROMPTFOO_CONFIG_DIR": "config"}
    subprocess.run(command, env=os.environ | env, timeout=280)
    results = json.loads((project / "out.json").read_text())["results"]["results"]
    assert [result["success"] for result in sorted(results, key=lambda result: result["testIdx"])] == PASSES
