"""The `monitor` section of a suite."""

from typing import Any

from pydantic import Field

from acerto.suite.spec import PositiveCount, Rate, Spec, UrlText


class MonitorSpec(Spec):
    expect: Any = Field(None, description="Checks on production traces.")
    sample: Rate = Field(1.0, description="The share of traces that judged checks see.")
    window: PositiveCount = 100
    limit_below: Rate = 0.9
    stop_below: Rate = 0.7
    notify: UrlText | None = None
