"""What today's providers need, against scripted servers that follow the makers' SDKs."""

import ast
import inspect
import json
import re
from typing import get_args

import pytest
from aiohttp import web

import acerto
from acerto.llm.catalogue import SUGGESTED_MODELS
from acerto.llm.prices import cost_of
from acerto.model.trial import Tokens
from acerto.suite.spec.model import ModelSpec
from support.project import REPO
from support.scripted_model import Broken, Reply, ScriptedModel, call, verdict
from support.scripted_providers import PROVIDERS, ScriptedAnthropic, ScriptedGoogle, ScriptedResponses
from support.workbench import workbench  # noqa: F401

WORLD = {"state": {"orders": [{"id": "A1"}]}, "tools": {"get_order": {"get": "orders"}}}
LOOK_UP = [call("get_order", id="A1"), "Hi"]


def trial_of(project, **options):
    return project.run(**options).cases[0].trials[0]


class Watched(ScriptedModel):
    """Keeps each HTTP request, and lets a test change the reply's body."""

    path = "/chat/completions"

    def __init__(self, script, change=None):
        super().__init__(script)
        self.requests, self.change = [], change

    async def handle(self, request):
        self.requests.append(request)
        return await super().handle(request)

    def write(self, reply):
        body = super().write(reply)
        if self.change:
            self.change(body)
        return body


def test_openais_own_address_gets_the_responses_api(prompted, serve, monkeypatch):
    model = ScriptedResponses([Reply(calls=[("get_order", {"id": "A1"})], tokens=(9, 0, 9, 5)), "Hi"])
    # A proxy on loopback takes the request, so nothing goes to that host.
    monkeypatch.setenv("HTTP_PROXY", serve(model.handle))
    for name in ("http_proxy", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    agent = {"base_url": "http://api.openai.com/v1", "api_key": "none", "params": {"reasoning_effort": "low"}}
    assert trial_of(prompted(ScriptedModel([]), agent=agent, world=WORLD)).status == "pass"
    first, second = (asked.body for asked in model.asked)
    assert (first["reasoning"], first["store"], first["tools"][0]["strict"]) == ({"effort": "low"}, False, False)
    assert [item.get("type") for item in second["input"]] == [
        None,
        "reasoning",
        "function_call",
        "function_call_output",
    ]


def test_a_model_that_needs_the_responses_api_says_which_setting(prompted):
    model = ScriptedModel([Broken(400, "To use function tools, use /v1/responses or set reasoning_effort to 'none'.")])
    assert "`api: responses`" in " ".join(prompted(model, world=WORLD).run().reasons)


@pytest.mark.parametrize("kind", PROVIDERS, ids=lambda kind: kind.__name__)
def test_params_headers_and_the_addresses_query_reach_the_server(kind, prompted, serve):
    model, seen = kind(["Hi"]), []

    async def handle(request):
        seen.append((dict(request.query), request.headers.get("X-Team")))
        return await model.handle(request)

    agent = {"params": {"reasoning_effort": "none"}, "headers": {"X-Team": "qa"}}
    agent["base_url"] = f"{serve(handle)}{kind.prefix}?api-version=2024-10-21"
    assert trial_of(prompted(model, agent=agent)).status == "pass"
    assert (seen, model.asked[0].body["reasoning_effort"]) == ([({"api-version": "2024-10-21"}, "qa")], "none")


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("", "/openai/v1/chat/completions"),
        ("/?api-version=2024-10-21", "/openai/deployments/grader/chat/completions?api-version=2024-10-21"),
        ("/openai/deployments/other?api-version=1", "/openai/deployments/other/chat/completions?api-version=1"),
    ],
)
def test_azure_is_reached_at_its_deployment_with_its_key(written, asked, prompted, serve, monkeypatch):
    model = Watched(["Hi"])
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", serve(model.handle) + written)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "not-a-real-key")
    assert trial_of(prompted(model, agent={"model": "azure:grader", "base_url": None})).status == "pass"
    assert [(r.path_qs, r.headers["api-key"]) for r in model.requests] == [(asked, "not-a-real-key")]


def test_azure_with_no_address_is_refused(prompted):
    with pytest.raises(acerto.UsageError, match="AZURE_OPENAI_ENDPOINT"):
        prompted(ScriptedModel([]), agent={"model": "azure:grader", "base_url": None}).run()


def test_openrouters_inner_error_is_shown(prompted):
    error = {"message": "Provider returned error", "code": 400, "metadata": {"raw": "the schema is too deep"}}
    model = ScriptedModel(lambda _: web.json_response({"error": error}, status=400))
    assert "the schema is too deep" in trial_of(prompted(model, agent={"model": "openrouter:maker/any"})).error


@pytest.mark.parametrize("thoughts", [{"reasoning_content": "Look."}, {"reasoning_details": [{"data": "c2ln"}]}])
def test_the_models_reasoning_is_sent_back(thoughts, prompted):
    model = Watched(LOOK_UP, lambda body: body["choices"][0]["message"].update(thoughts))
    assert trial_of(prompted(model, world=WORLD)).output == "Hi"
    assert thoughts.items() <= model.asked[1].messages[1].items()


DAILY = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}, {"retryDelay": "0s"}]


@pytest.mark.parametrize(
    ("kind", "status", "error", "told"),
    [
        (ScriptedModel, 429, {"message": "Add some.", "code": "credit_balance_exhausted"}, "no credit"),
        (ScriptedModel, 429, {"message": "No.", "code": "project_spend_limit_exceeded"}, "spending limit"),
        (ScriptedAnthropic, 400, {"message": "You have reached your specified API usage limits."}, "spending limit"),
        (ScriptedGoogle, 429, {"message": "You exceeded your quota.", "code": 429, "details": DAILY}, "for today"),
    ],
)
def test_an_account_that_can_pay_no_more_stops_the_run_at_once(kind, status, error, told, prompted):
    model = kind(lambda _: web.json_response({"error": error}, status=status))
    report = prompted(model).run(repeat=5, concurrency=1)
    assert (report.exit_code, len(model.asked)) == (3, 1)
    assert told in " ".join(report.reasons)


def test_max_cost_counts_the_cost_in_the_reply(prompted):
    model = Watched(["Hi"], lambda body: body["usage"].update(cost=0.5))
    report = prompted(model).run(repeat=40, concurrency=1, max_cost=0.1)
    assert (report.exit_code, report.summary.cost, len(model.asked)) == (3, 0.5, 1)


@pytest.mark.parametrize("workers", [None, 1])
def test_max_cost_with_no_price_stops_and_asks_for_one(prompted, workers):
    model = ScriptedModel(["Hi"])
    report = prompted(model).run(repeat=40, concurrency=1, max_cost=0.1, workers=workers)
    assert (report.exit_code, len(model.asked)) == (3, 1)
    assert "`price: {input" in " ".join(report.reasons)


def test_field_names_that_providers_refuse_are_mapped_both_ways(prompted):
    inner = {"type": "array", "items": {"type": "object", "properties": {"número": {"type": "string"}}}}
    fields = {"año": {"type": "integer"}, "anio": {"type": "integer"}, "líneas": inner}
    world = {
        "tools": {"file": {"action": True, "parameters": {"type": "object", "properties": fields, "required": ["año"]}}}
    }
    model = ScriptedAnthropic([call("file", anio_2=2026, anio=1, lineas=[{"numero": "7"}]), "Hi"])
    trial = trial_of(prompted(model, world=world))
    schema = model.asked[0].body["tools"][0]["input_schema"]
    assert (list(schema["properties"]), schema["required"]) == (["anio_2", "anio", "lineas"], ["anio_2"])
    assert trial.calls[0].args == {"año": 2026, "anio": 1, "líneas": [{"número": "7"}]}


def test_check_gives_the_limit_on_tools(prompted):
    project = prompted(ScriptedModel([]), world={"tools": {f"t{n}": {"action": True} for n in range(129)}})
    ran = project.cli("check", "suite.yaml", "--strict")
    assert ran.code == 2 and "at most 128" in " ".join(ran.text.split())


@pytest.mark.parametrize(
    ("written", "tool", "status"),
    [("print(default_api.get_order(id=", "get_order", "fail"), ("", "(malformed call)", "pass")],
)
def test_geminis_malformed_call_is_a_failed_attempt_that_is_paid_for(written, tool, status, prompted):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20}
    candidate = {"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": written}
    model = ScriptedGoogle([web.json_response({"candidates": [candidate], "usageMetadata": usage}), "Hi"])
    cases = [{"input": "a", "expect": {"never_calls": ["get_order"]}}]
    report = prompted(model, cases, {"price": {"input": 1000, "output": 0}}, world=WORLD).run()
    trial = report.cases[0].trials[0]
    assert ([(c.tool, c.outcome) for c in trial.calls], trial.cost) == ([(tool, "failed")], pytest.approx(0.2))
    assert (trial.status, any("malformed" in doubt for doubt in report.doubts)) == (status, not written)


@pytest.mark.parametrize(
    ("name", "temperature"),
    [("gemini-3.8-flash", None), ("qwen3:8b", None), ("gpt-6-luna", None), ("claude-haiku-5-5", None), ("llama3", 0)],
)
def test_the_judge_leaves_the_temperature_alone_where_the_maker_says_so(name, temperature, judged, project):
    judge = judged([verdict(True)], judge={"name": name})
    assert project.run().verdict == "pass"
    assert judge.asked[0].body.get("temperature") == temperature


def test_the_suggested_models_are_current_in_their_makers_sdks_and_have_a_price():
    from anthropic.types import model as anthropic_models
    from google.genai._gaos.types.interactions import model as google_models
    from openai import __version__
    from openai.types.shared import chat_model

    listed = {
        "anthropic": get_args(get_args(anthropic_models.Model)[0]),
        "google": get_args(get_args(google_models.Model)[0]),
    }
    # The oldest `openai`, which the tests also run with, is older than today's models.
    if not __version__.startswith(("1.", "2.")):
        retiring = ast.parse(inspect.getsource(chat_model)).body[-1].value.value
        assert '"gpt-5-mini"' in retiring
        listed["openai"] = [name for name in get_args(chat_model.ChatModel) if f'"{name}"' not in retiring]
    for spec in (ModelSpec(model=name) for name in SUGGESTED_MODELS):
        assert spec.provider not in listed or spec.name in listed[spec.provider]
        assert cost_of(spec, Tokens(1, 1))


def test_the_manual_and_the_examples_name_no_other_hosted_model():
    files = [REPO / "README.md", *(REPO / "docs").glob("*.md"), *(REPO / "examples").rglob("*.yaml")]
    pattern = r"\b(?:openai:gpt|anthropic:claude|google:gemini)[\w.-]*\w"
    named = {name for file in files for name in re.findall(pattern, file.read_text(encoding="utf-8"))}
    assert named == set(SUGGESTED_MODELS)


@pytest.mark.parametrize(
    ("provider", "listing"),
    [
        ("openai", {"data": [{"id": "new"}, {"id": "old", "shutdown_date": "2020-01-01"}]}),
        ("anthropic", {"data": [{"id": "new", "type": "model"}], "has_more": False}),
        (
            "google",
            {
                "models": [
                    {"name": "models/new", "supportedGenerationMethods": ["generateContent"]},
                    {"name": "models/e"},
                ]
            },
        ),
    ],
)
def test_the_workbench_asks_the_provider_for_its_models(provider, listing, workbench, serve):  # noqa: F811
    async def handle(request):
        assert request.path.endswith("/models") and "typed-key" in json.dumps(dict(request.headers))
        return listing

    page = workbench.post("/models", form={"model": provider, "base_url": serve(handle), "api_key": "typed-key"}).text
    assert re.findall(r'<option value="(.*?)"', page) == [f"{provider}:new"]


def test_the_workbench_sends_a_saved_key_only_to_its_own_address(workbench, prompted, serve, monkeypatch):  # noqa: F811
    keys = []

    async def handle(request):
        keys.append(request.headers["Authorization"])
        return {"data": [{"id": "new"}]}

    monkeypatch.setenv("OPENAI_API_KEY", "the-servers-own-key")
    own, other = serve(handle), serve(handle)
    prompted(ScriptedModel([]), agent={"base_url": own, "api_key": "${SAVED}"}).write(".env", "SAVED=saved-key")
    assert "openai:new" in workbench.post("/suites/suite/models", form={"model": "openai:x", "base_url": own}).text
    refused = workbench.post("/suites/suite/models", form={"model": "openai:x", "base_url": other}).text
    workbench.post("/models", form={"model": "openai:x", "base_url": other})
    assert "never sent to a new address" in refused and keys == ["Bearer saved-key", "Bearer none"]
