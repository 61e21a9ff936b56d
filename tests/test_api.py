import json
import subprocess
import sys

import pytest
from lxml import html

import acerto

SUITE = {"agent": {"recorded": "input"}, "cases": [{"id": "<b>a</b>", "input": "a", "expected": "b"}]}


def test_the_report_is_typed_and_equals_the_json_one(project):
    report = acerto.run(SUITE, repeat=2, json="out/report.json")
    assert isinstance(report, acerto.Report) and isinstance(report.cases[0].trials[0], acerto.Trial)
    assert (report.verdict, report.exit_code, report.summary.failed) == ("fail", 1, 2)
    assert report.to_dict() == json.loads((project / "out/report.json").read_text(encoding="utf-8"))


def test_a_report_never_overwrites_its_suite(project):
    with pytest.raises(acerto.UsageError, match="never overwritten"):
        project.run(SUITE, json="suite.yaml")


def test_a_report_draws_itself_in_a_notebook(project):
    frame = html.fromstring(acerto.run(SUITE)._repr_html_())
    page = html.fromstring(frame.get("srcdoc"))
    assert "don't ship this version" in page.text_content() and "<b>a</b>" in page.text_content()


def test_asking_whether_it_is_a_test_imports_nothing_heavy():
    asks = "import acerto, sys; print(acerto.evaluating(), {'pydantic', 'msgspec', 'aiohttp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", asks], text=True) == "False set()\n"
