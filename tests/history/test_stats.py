"""`acerto stats`: results from any tool."""

import pytest


def test_it_reproduces_the_published_figures_of_tau_bench(team, data):
    s = team.json("stats", data / "tau-trials" / "tau1-airline-gpt-4o.csv")["summary"]
    assert [round(chance, 3) for chance in s["pass_hat_k"].values()] == [0.420, 0.273, 0.220, 0.200]
    assert [round(chance, 3) for chance in s["pass_at_k"].values()] == [0.420, 0.567, 0.660, 0.720]
    assert (s["cases"], s["trials"], s["passed"], s["flaky"], s["cost"]) == (50, 200, 84, 26, None)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "case,passed,cost\na,true,0.5\nb,true,1.5\na,false,1\n"),
        ("r.csv", "Informe\r\n\r\nCase;Passed;Cost\r\na;sí;0,5\r\nb;VERDADERO;1,5\r\na;no;1\r\n".encode("cp1252")),
        ("r.tsv", "id\tpassed\tcost\na\t1.00\t0.5\nb\t1\t1.5\na\t0.00\t1\n".encode("utf-16")),
        ("r.csv", "case,passed,cost\na,x,0.5\nb,X,1.5\na,,1\n"),
        (
            "r.json",
            [{"case": c, "passed": p, "cost": n} for c, p, n in (("a", True, 1.125), ("b", 1, 1.875), ("a", 0, 0))],
        ),
    ],
    ids=["plain", "spanish excel", "rewards", "ticks", "json"],
)
def test_the_usual_ways_of_saving_results_give_the_same_figures(team, name, content):
    team.project.write(name, content)
    ran = team.cli("stats", name, "--json", "-")
    s = ran.json["summary"]
    assert (ran.code, s["score"], s["cost"], s["cost_per_pass"], s["p50_seconds"]) == (1, 0.75, 3, 1.5, None)


def test_it_exits_by_the_bar_and_writes_every_format(team):
    team.project.write("r.csv", "case,passed,seconds\na,yes,1\nb,no,3\n")
    formats = [f"--{name}=out.{name}" for name in ("junit", "markdown", "html", "csv", "xlsx")]
    ran = team.cli("stats", "r.csv", "--pass-rate", "50%", *formats)
    assert (ran.code, "p95 3.0 s" in ran.out, len(list(team.project.folder.glob("out.*")))) == (0, True, 5)
    assert team.cli("stats", "r.csv", "--pass-rate", "0.5", "--lower-bound").code == 1
    assert team.cli("stats", "r.csv", "--pass-rate", "90").code == 2
    assert team.cli("stats", "r.csv", "--csv", "r.csv").code == 2


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("case,passed\n", 1, "No case ran"),
        ("case,passed\na,yes\nb,\nc,error\n", 3, "1 of 3 graded"),
        ("case,passed,cost\na,yes,1\nb,yes,\n", 0, "the run's cost is unknown"),
        ("case,passed\na,yes\na,yes\nb,yes\n", 0, "different numbers of trials"),
        ("task,reward\na,1\n", 2, "needs the columns `case` and `passed`"),
        ("case,passed\na,yes\nb,0.7\n", 2, 'row 3: `passed` is "0.7"'),
        ("case,passed,cost\na,yes,1\nTotal,,1\n", 2, "Delete this row if it is a sum"),
        ("case,passed\n,yes\n", 2, "Name the case"),
        ("case,passed,cost\na,yes,-1\n", 2, "a number from 0"),
        ("case,passed,cost\na,yes,free\n", 2, '`cost` is "free"'),
    ],
)
def test_gaps_and_mistakes_are_told(team, content, code, words):
    team.project.write("r.csv", content)
    ran = team.cli("stats", "r.csv")
    assert ran.code == code
    assert words in ran.text
