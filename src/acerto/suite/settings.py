"""The top level of a suite file."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from acerto.suite.spec import Count, PositiveCount, Seconds, Spec, Text

ColumnKind: TypeAlias = Literal[
    "text", "number", "boolean", "date", "json", "ignore",
    "id", "case", "name", "why", "tags", "input", "expected", "critical", "regression", "split", "active",
]  # fmt: skip

HOSTED = {"cases": 50, "messages": 6, "runs_per_day": 20, "keep_runs": 20}


class Limits(Spec):
    cases: PositiveCount | None = None
    messages: PositiveCount | None = None
    runs_per_day: PositiveCount | None = None
    keep_runs: PositiveCount | None = None


def _hosted(value: Any) -> Any:
    return HOSTED if value == "hosted" else value


class Settings(Spec):
    """Sections typed `Any` are validated apart, so that a run pays only for those that it has."""

    suite: Text | None = Field(None, description="Its name; by default the file's stem.")
    agent: Any = Field(None, description="The agent under test.")
    agents: dict[str, Any] | None = Field(None, description="Several agents by name; the first is the default.")
    world: Any = Field(None, description="A simulated backend, fresh for each trial.")
    cases: Any = Field(None, description="A file, a URL, or a list of files and inline cases.")
    columns: dict[str, ColumnKind] = Field({}, description="How to read a table's columns.")
    expect: Any = Field(None, description="Checks for every case; `{{field}}` takes a value from the case.")
    judge: Any = Field(None, description="The model for judged checks.")
    repeat: Annotated[PositiveCount, Field(le=100_000)] = Field(1, description="Trials for each case.")
    concurrency: Annotated[PositiveCount, Field(le=10_000)] = Field(8, description="Trials at once.")
    timeout: Seconds = Field(60, description="Seconds for each trial.")
    retries: Count = Field(0, description="How often an errored trial is run again.")
    gate: Any = Field(None, description="The rules for the verdict.")
    limits: Annotated[Limits | None, BeforeValidator(_hosted, json_schema_input_type=Limits | Literal["hosted"])] = (
        Field(None, description="Caps on cases, messages and runs, or `hosted`.")
    )
    monitor: Any = Field(None, description="How production traffic is graded.")
