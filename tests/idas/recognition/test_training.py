import json
import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import LocalCluster

from acoustic.audio import RATE
from idas import Recognizer, Vocabulary, demo
from idas.cli.main import main
from idas.recognition.bundle import FILES
from idas.recognition.lists import read_names
from idas.recognition.training.recipe import load_recipe
from idas.recognition.training.trainer import train

NAMES = read_names(demo.FOLDER / "es" / "surnames.csv")
RECIPE = """corpora = ["manifest.csv"]
language = "es"
profile = "classic"
[sizes]
excerpts = 600
states = 80
gaussians = 200
codewords = 64
width = 64
blocks = 2
epochs = 12
checks = 12
"""


@pytest.fixture(scope="module")
def recipe(corpus):
    (path := corpus.with_name("recipe.toml")).write_text(RECIPE)
    return path


def command(recipe, folder, *more):
    return ["train", str(recipe), f"--out={folder / 'model'}", f"--work={folder / 'work'}", *more]


def contents(folder):
    return {name: (folder / "model" / name).read_bytes() for name in FILES}


@pytest.fixture(scope="module")
def trained(recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert main(command(recipe, folder, "--jobs=1")) == 0
    return folder


def accuracy(model, speak):
    engine, names = Recognizer("es", model=model), Vocabulary(NAMES, "es")
    heard = [engine.recognize((speak(name, "es"), RATE), names).best for name in NAMES[:20]]
    return sum(map(str.__eq__, map(str, heard), NAMES)) / 20


def test_a_flat_start_learns_and_a_failed_run_leaves_the_bundle_whole(
    trained, recipe, speak, write
):
    absent = [write("path,text\nabsent.wav,Hola\n")]
    with pytest.raises(ValueError, match=r"none of its recordings.*absent\.wav: no such file"):
        train(load_recipe(recipe, corpora=absent, work=trained / "work"), trained / "model")
    with pytest.raises(ValueError, match="not a model bundle"):
        train(load_recipe(recipe), trained)
    assert accuracy(trained / "model", speak) >= 0.6


def test_a_run_that_is_killed_resumes_to_the_same_model_on_other_cores(trained, recipe, tmp_path):
    arguments = command(recipe, tmp_path, "--jobs=2")
    process = subprocess.Popen([sys.executable, "-m", "idas", *arguments], stdout=subprocess.PIPE)
    while process.poll() is None and not any(tmp_path.glob("work/*/*/first-projection.npz")):
        time.sleep(0.01)
    process.kill()
    process.communicate(timeout=60)  # Its workers hold the pipe open for as long as they live.
    assert (process.wait(), (tmp_path / "model").exists()) == (-signal.SIGKILL, False)
    made = {path: path.stat().st_mtime_ns for path in tmp_path.glob("work/*/*/*labels.npz")}
    assert main(arguments) == 0
    assert made and made == {path: path.stat().st_mtime_ns for path in made}
    assert contents(tmp_path) == contents(trained)


def test_a_dask_cluster_gives_the_same_model(trained, recipe, tmp_path):
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        assert main(command(recipe, tmp_path, f"--cluster={cluster.scheduler_address}")) == 0
        assert cluster.scheduler.n_tasks > 50
    assert contents(tmp_path) == contents(trained)


def test_another_method_gives_a_model_that_works(trained, recipe, tmp_path, run, speak):
    method = "--models=cd-sc", "--distance=weighted", "--clustering=iterative", "--mixtures=equal"
    status, (line,), _ = run(*command(recipe, trained, "--jobs=1", *method), "--out", tmp_path)
    assert (status, line["method"]["models"]) == (0, "CD-SC")
    model = Recognizer("es", model=tmp_path).bundle.acoustic
    assert (
        model.verifier is model.shared and model.shared.weights.shape[1] == line["sizes"]["states"]
    )
    assert accuracy(tmp_path, speak) >= 0.7


def test_the_experiment_matches_parameters_and_reports_every_claim(trained, recipe, tmp_path, run):
    report = tmp_path / "report.html"
    status, lines, _ = run(
        "experiment", recipe, "--work", trained / "work", "--out", report, "--jobs=1"
    )
    assert (status, len(lines)) == (0, 9 + 4)
    assert [line["parameters"] for line in lines] == pytest.approx([200 * 81] * 13, rel=0.05)
    assert {line["states"] for line in lines if line["name"].startswith("CI")} == {49}
    assert max(line["errors"].get("Training", 0) for line in lines) < 0.9
    assert all(text in report.read_text() for text in ("8.32%", "34.7%", "p = ", "data:image/png"))


def test_the_check_names_each_kind_of_fault(corpus, tmp_path, run):
    header, *rows = corpus.read_text("utf-8").splitlines()
    rows[3] = "3.wav,3," + "otorrinolaringólogo " * 9
    rows[4] = "4.wav,4,chuchichú"
    corpus.with_name("faulty.csv").write_text(
        "\n".join([header, *rows, "absent.wav,1,Nadie"]), "utf-8"
    )
    corpus.with_name("dev.csv").write_text("\n".join([header, rows[7]]), "utf-8")
    arguments = corpus.with_name("faulty.csv"), "--dev", corpus.with_name("dev.csv"), "--check"
    status, lines, _ = run("train", *arguments, "--language=es", "--work", tmp_path, "--jobs=1")
    found = {(line["kind"], os.path.basename(line["subject"])) for line in lines}
    assert status == 0 and sum(kind == "unaligned" for kind, _ in found) < len(rows) / 5
    assert found >= {
        ("missing_audio", "absent.wav"),
        ("both_sides", "7"),
        ("unaligned", "3.wav"),
        ("unaligned", "4.wav"),
        ("uncovered_phone", "ʃ"),
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("gaussians =", "gausians =", "no setting 'gausians' .did you mean 'gaussians'"),
        ("states = 80", 'states = "many"', "Expected `int`, got `str` - at `sizes.states`"),
        ("states = 80", "states = 800", "200 gaussians are too few for 800 states"),
        ('"classic"', '"fast"', "choose from neural, classic"),
        ("[sizes]", '[method]\ndistance = "kl"\n[sizes]', "choose from information-loss, weighted"),
        ('language = "es"', "", "missing required field `language`"),
        ("[sizes]", "[sizes", "line 4"),
        ("[sizes]", "format = 2\n[sizes]", "newer idas"),
    ],
)
def test_a_bad_recipe_names_its_cause(write, old, new, cause):
    with pytest.raises(ValueError, match=f"recipe.toml: .*{cause}"):
        load_recipe(write(RECIPE.replace(old, new), "recipe.toml"))


def test_the_neural_profile_learns(recipe, tmp_path, speak, torch, recognizer, monkeypatch):
    recognizer("es", "neural")
    monkeypatch.setattr("idas.recognition.training.material._PADDING_SAMPLES", 1)
    assert main(command(recipe, tmp_path, "--profile=neural", "--excerpts=250", "--jobs=1")) == 0
    assert accuracy(tmp_path / "model", speak) >= 0.7
    losses = json.loads(contents(tmp_path)["model.json"])["training"]["curves"]["losses"]
    assert len(losses) == 12 and losses[-1] < losses[0]
