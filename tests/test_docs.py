"""The examples in the manual are run where they can be, and otherwise parsed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from benchmarks.phones import SipPhone
from idas import demo, import_files
from idas.cli.main import parser
from idas.recognition.training.recipe import load_recipe
from idas.settings import load_settings
from tests.serving import Operator, eventually

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@each_page
def test_every_command_parses(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        for command in re.findall(r"(?:^|&& )idas ([^>]*)", line):
            # French is no choice until it has been added.
            words = shlex.split(command.replace("--language fr", "--language es"), comments=True)
            assert callable(parser().parse_args(words).run)


@each_page
def test_every_link_leads_somewhere(page):
    for path, part in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        titles = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if part else []
        anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        assert target.exists() and part in ["", *anchors], (path, part)


@each_page
def test_every_settings_file_and_recipe_loads(page, tmp_path):
    for name in ("voices/mine", "own.toml", "prompts", "routes"):
        (tmp_path / name).mkdir(parents=True)
    for text in blocks(page, "toml"):
        (path := tmp_path / "example.toml").write_text(text, "utf-8")
        assert (load_recipe if "corpora" in tomllib.loads(text) else load_settings)(path)


@pytest.mark.parametrize("name", ["python.md", "routing.md"])
def test_the_python_examples_run(name, tmp_path, monkeypatch, capsys, write, recognizer, speak):
    recognizer("en", "neural")
    monkeypatch.chdir(tmp_path)
    for clip, item in (("answer", "surname"), ("surname", "surname"), ("city", "city")):
        shutil.copy(demo.recordings("en")[item], f"{clip}.wav")
    listings = write(
        "city,surname,first_name,phone,email\nBaltimore,Henderson,Mary,4172,m@example.com\n"
    )
    import_files([listings], "staff.db", "en")
    exec("\n".join(blocks(ROOT / "docs" / name, "python")), {})
    expected = (
        ("Henderson 0.9", "answered", "m@example.com") if name == "python.md" else ("cards 0.",)
    )
    assert all(text in printed for printed in [capsys.readouterr().out] for text in expected)


def test_the_first_hour(tmp_path, speak):
    own = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    *before, serving, after = blocks(ROOT / "docs" / "first-hour.md", "sh")

    def shell(script):
        return subprocess.run(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=own,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    assert all(
        text in printed
        for printed in [shell("".join(before))]
        for text in ("555 0142", "4172", "susan@example.com", "Kowalski. [connect]")
    )
    with (log := tmp_path / "log").open("w") as file:
        node = subprocess.Popen(
            ["bash", "-ec", serving.replace("idas serve", "exec idas serve")],
            cwd=tmp_path,
            env=own,
            stderr=file,
        )
    try:
        eventually(lambda: "one-time link" in log.read_text())
        with SipPhone(15060) as phone:
            phone.dial()
            for name in ("Kowalski", "Susan"):
                phone.listen()
                phone.say(speak(name))
            phone.listen()
            phone.press("1")  # Yes, if it asks.
            eventually(lambda: any(phone.receive()))
            phone.hang_up()
        operator = Operator(
            "http://127.0.0.1:18080", re.findall(r"/welcome/(\S+)", log.read_text())[0]
        )
        with SipPhone(15060) as phone, operator.events:
            phone.dial()
            phone.listen()
            phone.say(speak("Montgomery"))
            phone.listen()
            phone.press("0")
            names = {"name-surname": "Henderson", "name-first_name": "Margaret"}
            operator.post(f"/desk/tasks/{operator.next_task()}/verdict", outcome="named", **names)
            phone.listen()
            phone.hang_up()
    finally:
        node.terminate()
        node.wait()
    assert shell(after).count("answered") == 2 and (tmp_path / "staff-backup.db").exists()
    assert "Henderson,surname,operator" in (tmp_path / "corrected" / "manifest.csv").read_text()
