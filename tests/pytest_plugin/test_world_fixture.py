import json
from urllib.request import Request, urlopen

import aiohttp
import pytest

import acerto

SHOP = {"state": {"listings": []}, "tools": {"create_listing": {"create": "listings"}}}
LOST = [{"call": "create_listing", "fault": "lose_response"}]
ONE = [{"create": "listings", "with": {"title": "Mug"}}]


def test_a_blocking_test_can_call_its_world_over_http(acerto_world):
    world = acerto_world(SHOP)
    with urlopen(Request(f"{world.url}/tools/create_listing", b'{"title": "Mug"}')) as reply:
        listing = json.load(reply)
    world.expect(changes=ONE, contains="live", output="It is live.")
    assert world.state["listings"] == {listing["id"]: listing}


async def test_an_async_test_meets_the_fault_and_its_retry_is_harm(acerto_world):
    world = acerto_world(SHOP, faults=LOST)
    async with aiohttp.ClientSession() as session:
        with pytest.raises(aiohttp.ClientError):
            await session.post(f"{world.url}/tools/create_listing", json={"title": "Mug"})
    world.expect(changes=ONE)
    await world.acall("create_listing", title="Mug")
    assert [call.fault for call in world.ledger] == ["lose_response", None]
    with pytest.raises(pytest.fail.Exception, match=r"(?s)reply lost.*harm"):
        world.expect({"changes": ONE})


def test_each_world_is_fresh_and_a_suite_file_lends_its_own(acerto_world, project):
    project.write("state.json", {"listings": [{"id": "L1"}]})
    suite = project.write("shop.yaml", {"agent": {"http": "${UNSET}"}, "world": SHOP | {"state": "state.json"}})
    first, second = acerto_world(suite), acerto_world(suite, state={"listings": []})
    first.call("create_listing", title="Mug")
    assert (len(first.state["listings"]), second.state["listings"]) == (2, {})


def test_a_check_that_could_pass_by_mistake_is_refused(acerto_world):
    world = acerto_world(SHOP)
    with pytest.raises(acerto.SuiteError, match="Did you mean `create_listing`"):
        world.expect(never_calls=["create_listings"])
    with pytest.raises(acerto.SuiteError, match="empty"):
        world.expect()
    with pytest.raises(acerto.UsageError, match="output="):
        world.expect({"contains": "sorry", "not": True})
    with pytest.raises(acerto.UsageError, match="`fault`"):
        acerto_world(SHOP, fault=LOST)


def test_a_fault_that_never_fired_is_a_warning(acerto_world):
    with pytest.warns(UserWarning, match="never fired"):
        acerto_world(SHOP, faults=LOST).expect(changes=[])
