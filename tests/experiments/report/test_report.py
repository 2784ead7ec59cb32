"""`simdeck report` on real folders, and the files that it writes."""

import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from statistics import fmean

import pytest

from simdeck import ConfigError
from simdeck.cli import main
from simdeck.experiments.report import report
from simdeck.experiments.run import run
from simdeck.experiments.training import train
from tests.experiments.training.support import points, searching
from tests.toys import toy

pytestmark = pytest.mark.usefixtures("toy_envs")

ROPE = {"env": {"type": "tightrope"}, "run": {"episodes": 8}}
STEADY = {"run.policy": "constant", "run.policy_options.action": 1}
NAMES = ["[a]_b^c & 100% #1 {x}", "*$\\frac{$ \\input{x} ~é", "=1+1 <script>|`'\"--\n\nend"]


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def command(capfd, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["report", *map(str, arguments)])
    return ended.value.code, *capfd.readouterr()


def files(folder="paper"):
    return {str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*.*")}


def two_tasks():
    policies = {"random": {}, "steady": STEADY}
    return [
        run(ROPE, {**policy, "env.width": width, "seed": seed}, out=f"{name}-{width}-{seed}")
        for name, policy in policies.items()
        for width in (0.5, 1.5)
        for seed in (0, 1)
    ]


def test_runs_become_methods_by_tasks_with_a_row_for_each_seed(capfd):
    played = two_tasks()
    code, output, _ = command(capfd, *(each.folder for each in played), "--out", "paper")
    assert (code, output.split()[:3]) == (0, ["method", "width=0.5", "width=1.5"])
    found = {(row["method"], row["task"], row["seed"]): row for row in rows("paper/tables/main.csv")}
    for each in played:
        key = each.summary["policy"], f"width={each.folder.name.split('-')[1]}", str(each.summary["seed"])
        assert (found[key]["measure"], float(found[key]["score"])) == (
            "success",
            each.summary["measures"]["success"],
        )
    # Sixteen successes in sixteen.
    assert float(found["constant", "width=1.5", "0"]["mean_low"]) == pytest.approx(0.025 ** (1 / 16))
    assert r"constant & \textbf{100.0} & {\scriptsize [79, 100]}" in Path("paper/tables/main.tex").read_text()
    written = files()
    assert {"figures/aggregates.pdf", "figures/improvement.pdf", "figures/profiles.pdf"} < written.keys()
    assert all(b"/Type3" not in content for name, content in written.items() if name.endswith(".pdf"))
    page = written["report.html"].decode()
    assert (
        page.index("<table")
        < page.index("<img")
        < page.index("Across tasks")
        < page.index("Speed and memory")
    )


def test_the_seeds_of_a_training_are_one_method_and_so_are_the_runs_that_play_them():
    overrides = ["train.eval.overrides=[env.width=2.5]"]
    agents = [train(searching(ROPE, episodes=4), [*overrides, f"seed={seed}"]).folder for seed in (3, 4)]
    judged = [run(each, {"run.policy": str(each), "seed": 9}).folder for each in agents]
    baseline = run(ROPE, {"env.width": 2.5}).folder
    written = report([*agents, *judged, baseline], "paper", over="time")
    evaluated, played = written.comparison.tasks
    assert (evaluated.name, list(evaluated.experiments)) == ("width=2.5", ["linear", "random"])
    assert [(name, [seed.number for seed in each.seeds]) for name, each in played.experiments.items()] == [
        ("linear", [3, 4])
    ]
    trained = evaluated.experiments["linear"]
    assert trained.estimates["return"].value == fmean(
        points(each, "eval")[-1]["mean_return"] for each in agents
    )
    assert [each.x for each in trained.seeds[0].curve if each.kind == "eval"] == [
        each["seconds"] for each in points(agents[0], "eval")
    ]
    assert "figures/evaluation-success.pdf" in files()


def test_a_training_without_evaluations_gives_its_curve():
    report(train(searching(ROPE, episodes=0)).folder, "paper")
    assert "figures/training-success.pdf" in files()


def test_the_same_config_and_seed_twice_is_told_apart_by_its_folders():
    (task,) = report(
        [
            run(ROPE, out=name).folder
            for name in (
                "before",
                "after",
            )
        ],
        "paper",
    ).comparison.tasks
    assert list(task.experiments) == ["random, before", "random, after"]


def test_agents_that_share_their_figures_get_one_row(capfd):
    report(run("smac_3m", ["run.episodes=2"]).folder, "team")
    assert "All agents share these figures" in Path("team/report.html").read_text()
    assert not list(Path("team/tables").glob("agents*"))
    report(run(toy("Team"), ["run.episodes=2"]).folder, "pair")
    (table,) = Path("pair/tables").glob("agents*.csv")
    assert [(row["agent"], row["return"]) for row in rows(table)] == [("short", "6.0"), ("long", "36.0")]


@pytest.mark.slow
def test_users_names_stay_text_in_every_form_and_the_tables_compile():
    names = dict(zip(["random", "constant", "width=0.5"], NAMES, strict=True))
    report([each.folder for each in two_tasks()], "paper", names=names | {"success": "$_"})
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, _: tags.append(tag), texts.append
    page.feed(Path("paper/report.html").read_text(encoding="utf-8"))
    assert (set(NAMES) <= set(texts), "script" in tags) == (True, False)
    assert rows("paper/tables/main.csv")[0]["task"] == f"'{NAMES[2]}"
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    tables = "".join(f"\\input{{{file}}}\n\n" for file in sorted(Path("paper/tables").glob("*.tex")))
    figures = "".join(f"\\includegraphics{{{file}}}\n\n" for file in Path("paper/figures").glob("*.pdf"))
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\pdfpagewidth=80cm\begin{document}"
    Path("paper.tex").write_text(head + tables + figures + r"\end{document}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout[-2000:]
    printed = subprocess.run(
        ["pdftotext", "-layout", "paper.pdf", "-"], capture_output=True, text=True, timeout=60
    ).stdout
    assert all(text in printed for text in ("& 100% #1 {x}", "\\input{x}", "=1+1 <script>|"))


def test_a_report_replaces_its_own_files_and_no_others():
    played = [each.folder for each in two_tasks()]
    Path("paper/figures").mkdir(parents=True)
    Path("paper/figures/teaser.pdf").write_text("mine")
    report(played, "paper")
    report([played[0], "paper"], "paper")
    assert {name for name in files() if name.startswith("figures")} == {
        "figures/scores.pdf",
        "figures/teaser.pdf",
    }
    Path("paper/figures/profiles.pdf").write_text("mine")
    before = files()
    with pytest.raises(ConfigError, match=r"has figures/profiles\.pdf, which no report wrote"):
        report(played, "paper")
    assert files() == before


def test_a_report_runs_no_code_that_a_folder_names():
    Path("mine.py").write_text("")
    folder = run(ROPE | {"imports": ["mine.py"]}).folder
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("mine.py", "other.py"))
    Path("other.py").write_text("raise SystemExit('imported')")
    assert report(folder, "paper").page.is_file()


def test_an_unfinished_run_is_said_to_be_so(capfd):
    summary = run(ROPE, out="cut").folder / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"complete": False}))
    assert "cut: unfinished" in command(capfd, "cut", "--out", "paper")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere is not the folder of a run"),
        (["run", "--minimise"], "without a measure"),
        (["run", "--name", "random"], "write the name, then ="),
        (["run", "--bounds", "tightrope=1,1"], "are both 1"),
        (["run", "--bounds", "tightrope=1"], "bounds.tightrope"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(capfd, arguments, message):
    run(ROPE, out="run")
    code, _, errors = command(capfd, *arguments, "--out", "paper")
    assert (code, message in errors, Path("paper").exists()) == (2, True, False), errors
