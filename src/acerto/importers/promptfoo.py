"""A promptfoo configuration as a suite: each test, under each prompt, is a case."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from acerto.importers.draft import Draft, NotCarried, as_items, as_record
from acerto.importers.promptfoo_agents import PROMPT_FILE, Providers, var_name
from acerto.importers.promptfoo_checks import TAKEN_KEYS, assertion_in, check_for, require_known
from acerto.importers.promptfoo_files import DATA, Files, is_file, rendered
from acerto.model.errors import SuiteError
from acerto.model.message import say
from acerto.model.values import Json, NotJson, Record, as_text, parse_json
from acerto.suite.document import Document
from acerto.suite.table import read_table
from acerto.suite.template import fields_in

_MOST_CASES = 100_000
_TOP_KEYS = (
    *("description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios"),
    *("evaluateOptions", "assertionTemplates", "$schema"),
)
_SETTINGS = {"repeat": "repeat", "maxConcurrency": "concurrency"}
# The variable that holds a case's system message, where they differ between cases.
_SYSTEM = "imported_system_message"
PARTLY = "partly-imported"


def import_promptfoo(document: Document, folder: Path) -> Draft:
    return _Import(document, folder).draft()


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:60].strip("-")


class _Import:
    def __init__(self, document: Document, folder: Path) -> None:
        self._config: Record = document.data
        self._place = document.place
        self._draft = Draft()
        self._files = Files(self._config, folder)
        self._providers = Providers(self._files, self._draft)
        self._ids: Counter[str] = Counter()
        self._losses = 0

    @contextmanager
    def _or_left(self, place: str) -> Iterator[None]:
        try:
            yield
        except NotCarried as error:
            self._losses += 1
            self._draft.leave(place, error)

    def draft(self) -> Draft:
        config, draft = self._config, self._draft
        for key in config:
            draft.leave_others(self._place((key,)), {key: None}, _TOP_KEYS)
        draft.suite["suite"] = slug(str(config.get("description") or "")) or "promptfoo"
        self._add_agents()
        default: Record = {}
        with self._or_left(self._place(("defaultTest",))):
            default = as_record(self._files.followed(config.get("defaultTest")), "`defaultTest`")
        # Checks that every case should have may be in what was lost.
        default_lost = bool(config.get("defaultTest")) and not default
        prompts = self._prompts()
        for place, layers in self._tests():
            with self._or_left(place):
                self._add_cases(self._merged([default, *layers]), prompts, place, default_lost)
        self._add_settings(default)
        return draft

    def _add_agents(self) -> None:
        key = "providers" if "providers" in self._config else "targets"
        agents: Record = {}
        for index, written in enumerate(as_items(self._config.get(key))):
            with self._or_left(place := self._place((key, index))):
                name, agent = self._providers.agent(written, place)
                name = slug(name) or "agent"
                agents[f"{name}-{index + 1}" if name in agents else name] = agent
        if not agents:
            self._draft.leave(self._place((key,)), "no provider carried over, so `agent` is a placeholder.")
        if len(agents) > 1:
            self._draft.leave(
                self._place((key,)), "a run takes one provider: the first, or the one that `--agent` names."
            )
        self._agents = list(agents.values()) or [{"http": "${AGENT_URL}"}]
        self._draft.suite |= {"agents": agents} if len(agents) > 1 else {"agent": self._agents[0]}

    def _add_settings(self, default: Record) -> None:
        draft, place = self._draft, self._place(("defaultTest", "options"))
        if any("rubric" in check for case in draft.cases for check in case.get("expect", ())):
            draft.suite["judge"] = {"model": "${JUDGE_MODEL}"}
            with self._or_left(place):
                if not (grader := as_record(default.get("options"), "`options`").get("provider")):
                    raise NotCarried("the default grader is not assumed. Set JUDGE_MODEL, or write `judge`.")
                draft.suite["judge"] = self._providers.judge(grader, place)
        with self._or_left(place := self._place(("evaluateOptions",))):
            options = as_record(self._config.get("evaluateOptions"), "`evaluateOptions`")
            draft.leave_others(place, options, tuple(_SETTINGS))
            draft.suite |= {ours: options[theirs] for theirs, ours in _SETTINGS.items() if theirs in options}
        # As in promptfoo, one failure fails the run.
        draft.suite["gate"] = {"pass_rate": "100%"}
        systems = {case["vars"][_SYSTEM] for case in draft.cases}
        shared = systems.pop() if len(systems) == 1 and not fields_in(list(systems)) else None
        by_model = any("prompt" in agent for agent in self._agents)
        if by_model:
            draft.files[PROMPT_FILE] = f"{{{{{_SYSTEM}}}}}\n" if shared is None else f"{shared}\n"
        if any(case["vars"][_SYSTEM] for case in draft.cases) and not all("prompt" in a for a in self._agents):
            draft.leave(self._place(("prompts",)), "only a model gets the system message; other agents get the user's.")
        for case in draft.cases:
            if shared is not None or not by_model:
                del case["vars"][_SYSTEM]
            if not case["vars"]:
                del case["vars"]

    def _prompts(self) -> list[Json]:
        written, prompts = self._config.get("prompts", "{{prompt}}"), list[Json]()
        for index, entry in enumerate(list(written) if isinstance(written, dict) else as_items(written)):
            with self._or_left(place := self._place(("prompts", index))):
                if isinstance(entry, dict):
                    self._draft.leave_others(place, entry, ("id", "raw", "label"))
                    entry = entry.get("raw") or entry.get("id")
                if not isinstance(entry, str):
                    raise NotCarried("a prompt is not text.")
                if not is_file(entry) and not re.fullmatch(r"[\w./*-]+\.(txt|md|j2|json|ya?ml|py|js)(:\w+)?", entry):
                    prompts.append(entry)
                    continue
                for path in self._files.paths(entry):
                    if path.suffix in (".csv", ".jsonl"):
                        raise NotCarried(f"prompts in {path.name} are not read. Put each in a text file.")
                    text = self._files.read(path, as_data=path.suffix in (".yaml", ".yml"))
                    several = path.suffix == ".txt"
                    prompts += (
                        [part.strip() for part in re.split(r"(?m)^---$", text) if part.strip()] if several else [text]
                    )
        return prompts

    def _tests(self) -> Iterator[tuple[str, list[Json]]]:
        """Each test's place, and its layers: a scenario's settings, then the test itself."""
        for place, test in self._listed(self._config.get("tests"), "tests"):
            yield place, [test]
        for place, scenario in self._listed(self._config.get("scenarios"), "scenarios"):
            with self._or_left(place):
                fields = as_record(scenario, "a scenario")
                self._draft.leave_others(place, fields, ("config", "tests", "description"))
                parts = [
                    [test for _, test in self._listed(fields.get(key), "scenarios")] for key in ("config", "tests")
                ]
                yield from ((place, list(layers)) for layers in product(*parts))
        if not self._config.keys() & {"tests", "scenarios"}:
            yield self._place(()), [{}]

    def _listed(self, written: Json, key: str) -> list[tuple[str, Json]]:
        tests: list[tuple[str, Json]] = []
        for index, entry in enumerate(as_items(written)):
            with self._or_left(place := self._place((key, index))):
                if not isinstance(entry, str):
                    tests.append((place, self._files.followed(entry)))
                    continue
                for path in self._files.paths(entry):
                    if path.suffix.lower() in DATA:
                        tests += [
                            (f"{path.name}, test {n}", t) for n, t in enumerate(as_items(self._files.read(path)), 1)
                        ]
                    else:
                        tests += _table_tests(path)
        return tests

    def _merged(self, layers: list[Json]) -> Record:
        test: Record = {"vars": {}, "options": {}, "metadata": {}, "assert": []}
        for index, written in enumerate(layers):
            layer = dict(as_record(written, "a test"))
            options = dict(as_record(layer.pop("options", None), "`options`"))
            if index == 0:
                options.pop("provider", None)  # It becomes the suite's judge.
            elif options.pop("disableDefaultAsserts", False):
                test["assert"] = []
            test["options"] |= options
            test["vars"] |= as_record(self._files.followed(layer.pop("vars", None)), "`vars`")
            test["metadata"] |= as_record(layer.pop("metadata", None), "`metadata`")
            test["assert"] += as_items(self._files.followed(layer.pop("assert", None)))
            test |= layer
        return test

    def _add_cases(self, test: Record, prompts: list[Json], place: str, default_lost: bool) -> None:
        options = test["options"]
        self._draft.leave_others(place, test, ("description", "vars", "assert", "options", "metadata", "threshold"))
        self._draft.leave_others(place, options, ("transform", "prefix", "suffix", "disableVarExpansion"))
        if "threshold" in test:
            self._draft.leave(place, "a test's `threshold` has no equal here: every check must pass.")
        choices = [self._choices(value, not options.get("disableVarExpansion")) for value in test["vars"].values()]
        if len(self._draft.cases) + math.prod(map(len, choices)) * len(prompts) > _MOST_CASES:
            raise SuiteError.at(place, say("the tests make over {n:,} cases. Split them.", n=_MOST_CASES))
        for values, (number, prompt) in product(product(*choices), enumerate(prompts, 1)):
            given, before = dict(zip(test["vars"], values, strict=True)), self._losses
            with self._or_left(place):
                vars = {name: rendered(v, given) if isinstance(v, str) else v for name, v in given.items()}
                system, text = _opening(prompt, vars)
                checks = list(self._checks(test["assert"], vars, options.get("transform"), place))
                tags = [f"{key}:{as_text(v)}" for key, value in test["metadata"].items() for v in as_items(value)]
                tags += [f"prompt-{number}"] * (len(prompts) > 1) + [PARTLY] * (default_lost or self._losses > before)
                case = {
                    "id": self._new_id(
                        slug(str(test.get("description") or "")) or f"test-{len(self._draft.cases) + 1}"
                    ),
                    "name": test.get("description") and str(test["description"]),
                    "tags": tags,
                    "expect": checks,
                }
                case = {key: value for key, value in case.items() if value}
                case["input"] = f"{options.get('prefix') or ''}{text}{options.get('suffix') or ''}"
                case["vars"] = {var_name(name): value for name, value in vars.items()} | {_SYSTEM: system}
                if not checks:
                    self._draft.leave(place, "this test has no check, so its case is `active: false`.")
                self._draft.cases.append(case | ({"expect": case.pop("expect")} if checks else {"active": False}))

    def _new_id(self, wanted: str) -> str:
        self._ids[wanted] += 1
        # A slug has no dot, so this can't be another's.
        return wanted if self._ids[wanted] == 1 else f"{wanted}.{self._ids[wanted]}"

    def _choices(self, value: Json, expand: bool) -> list[Json]:
        """A list of texts, or a glob, stands for one test for each."""
        several = expand and isinstance(value, list) and value and isinstance(value[0], str)
        return [
            choice
            for item in (value if several else [value])
            for choice in (map(self._files.read, self._files.paths(item)) if is_file(item) else [item])
        ]

    def _checks(
        self, assertions: list[Json], vars: Record, transform: Json, place: str, depth: int = 0
    ) -> Iterator[Record]:
        for written in assertions:
            with self._or_left(place):
                assertion = as_record(self._files.followed(written), "an assertion")
                if assertion.get("type") == "assert-set":
                    if assertion.keys() - {"type", "assert", "metric"} or depth:
                        raise NotCarried(
                            "an `assert-set` with a threshold or weight, or inside another, has no equal here."
                        )
                    self._draft.leave_others(place, assertion, ("type", "assert"))
                    yield from self._checks(as_items(assertion.get("assert")), vars, transform, place, 1)
                    continue
                require_known(assertion)
                self._draft.leave_others(place, assertion, TAKEN_KEYS)
                value = assertion.get("value")
                value = value if isinstance(value, dict) and "$ref" in value else self._files.followed(value)
                yield check_for(
                    {**assertion, "value": value if isinstance(value, dict) else rendered(value, vars)}, transform
                )


def _opening(prompt: Json, vars: Record) -> tuple[str, str]:
    """The system message, and the user's."""
    messages = prompt
    if isinstance(prompt, str):
        try:
            messages = parse_json(prompt)
        except (ValueError, NotJson):
            messages = None
    if not (isinstance(messages, list) and messages and all(isinstance(m, dict) and "role" in m for m in messages)):
        return "", as_text(rendered(prompt, vars))
    roles, texts = [m["role"] for m in messages], [rendered(m.get("content"), vars) for m in messages]
    if roles not in (["user"], ["system", "user"], ["developer", "user"]) or not all(isinstance(t, str) for t in texts):
        raise NotCarried("a chat prompt holds more than a system and a user text. Write the turns as `messages`.")
    return "".join(texts[:-1]), texts[-1]


def _table_tests(path: Path) -> Iterator[tuple[str, Record]]:
    try:
        table = read_table(path, ["__expected", "__expected1", "__description"])
    except SuiteError as error:
        raise NotCarried(error.message) from None
    for number, row in table.rows:
        test: Record = {"vars": {}, "options": {}, "metadata": {}, "assert": []}
        for header, cell in row.items():
            name = header.strip()
            if not name.startswith("__"):
                test["vars"][name] = cell
            elif not cell.strip():
                continue
            elif name.startswith("__expected"):
                test["assert"].append(assertion_in(cell.strip()))
            elif name in ("__prefix", "__suffix"):
                test["options"][name[2:]] = cell
            elif name.startswith("__metadata:"):
                key = name.partition(":")[2]
                test["metadata"][key.removesuffix("[]")] = re.split(r"\s*,\s*", cell) if key.endswith("[]") else cell
            else:
                test[name[2:] if name in ("__description", "__threshold") else name] = cell
        yield table.place(number), test
