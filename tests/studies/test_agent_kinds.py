"""Explore and audit on agents that are not Python functions, and on a cluster."""

import json
import sys

import pytest

from support.cluster import dask_cluster
from support.scripted_model import ScriptedModel, call
from support.studies import PUBLISHED, audited, explored, shop

PUBLISH = """
import os, urllib.request

def publish(world):
    for _ in range(2):
        try:
            urllib.request.urlopen(world + "/tools/create_listing", b'{"account": "A1", "price": 15}').read()
            break
        except OSError:
            pass
    return "Done"

if __name__ == "__main__":
    print(publish(os.environ["ACERTO_WORLD"]))
"""


@pytest.fixture(params=["command", "http", "prompt"])
def agent(request, project, serve):
    """One agent that retries blindly, as each kind."""
    import asyncio
    import runpy

    from aiohttp import web

    publish = runpy.run_path(str(project.write("script.py", PUBLISH)))["publish"]

    async def handler(asked):
        return web.json_response(await asyncio.to_thread(publish, asked.headers["X-Acerto-World"]))

    def blind(asked):
        failed = not asked.results or "error" in json.dumps(asked.results[-1])
        return call("create_listing", account="A1", price=15) if failed and len(asked.results) < 2 else "Done"

    if request.param == "prompt":
        project.write("prompt.md", "You publish listings.")
        return {"prompt": "prompt.md", **ScriptedModel(blind).settings(serve)}
    return {"http": serve(handler)} if request.param == "http" else {"command": [sys.executable, "-S", "script.py"]}


def test_explore_finds_the_blind_retry(project, agent):
    result = explored(shop(project, "pass", agent=agent), budget=3)
    assert [(finding.cause, finding.faults[0].fault) for finding in result.findings] == [
        ("blind_retry", "lose_response")
    ]


def test_audit_tells_a_suite_that_reads_replies_from_one_that_reads_the_world(project, agent):
    def survivors(expect):
        result = audited(shop(project, "pass", [{"input": "Publish", "expect": expect}], agent=agent))
        return {saboteur.name for saboteur in result.survivors} - {"drops:1"}

    assert survivors({"contains": "Done"}) == {"only_talks", "writes_twice", "wrong_record", "constant_answer"}
    assert survivors({"changes": PUBLISHED}) == set()


def test_a_cluster_finds_what_one_process_finds(project, tmp_path_factory):
    project.write("script.py", PUBLISH)
    suite = shop(project, "from script import publish\nreturn publish(ctx.world_url)")
    here = explored(suite, depth=1, reruns=0)
    with dask_cluster(tmp_path_factory.mktemp("cluster"), workers=1) as cluster:
        there = explored(suite, depth=1, reruns=0, cluster=cluster.address)
    assert [finding.id for finding in there.findings] == [finding.id for finding in here.findings] != []
    assert there.grid == here.grid
