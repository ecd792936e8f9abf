"""Whole nodes, as they are operated: switched, drained, killed, and behind a proxy."""

import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url

from benchmarks.phones import SipPhone, free_port
from idas.desk.accounts import Accounts
from idas.recognition.bundle import SHIPPED, Bundle
from tests.serving import Operator, Server, eventually

DEPLOY = Path(__file__).parents[3] / "deploy"
LISTINGS = "surname,phone\nHenderson,4172\nAnderson,5836\nKowalski,9010\n"
SETTINGS = 'country = "US"\n[voice]\nmodel = "built-in"\n'


def metric(node, name):
    return float(re.search(rf"^{re.escape(name)} (.*)", node.get("/metrics"), re.MULTILINE)[1])


def test_a_call_outlives_a_new_model_a_damaged_one_and_sigterm(tmp_path, speak, run, monkeypatch):
    monkeypatch.setenv("IDAS_LOG", "json")
    live = shutil.copytree(SHIPPED / "en-classic", tmp_path / "live")
    with (
        Server(tmp_path, LISTINGS, SETTINGS, f"--model={live}") as node,
        SipPhone(node.sip) as phone,
    ):
        assert phone.dial() == 200
        replace(Bundle.load(live), training={"version": 2}).install(live)
        eventually(lambda: "New calls use" in node.log)
        (live / "model.json").write_text("{")
        eventually(lambda: "damaged" in node.log)
        run("rollback", live, json_lines=False)
        eventually(lambda: node.log.count("New calls use") == 2)

        node.process.terminate()
        eventually(lambda: node.readiness() == "draining")
        with SipPhone(node.sip) as late:
            assert late.dial() == 503
        assert (metric(node, "idas_live_calls"), metric(node, "idas_refused_calls_total")) == (1, 1)
        phone.listen()
        phone.say(speak("Kowalski"))
        eventually(lambda: metric(node, "idas_live_calls") == 1 and not phone.listen())
        assert (phone.hang_up(), node.process.wait(20)) == (200, 0)
        assert node.logged(lambda call: phone.name in call["caller"])["outcome"] == "answered"
    assert {json.loads(line)["level"] for line in node.log.splitlines()} == {"INFO", "ERROR"}


@contextmanager
def kamailio(folder, nodes):
    port = free_port(socket.SOCK_DGRAM)
    (listed := folder / "dispatcher.list").write_text(
        "".join(f"1 sip:127.0.0.1:{n.sip}\n" for n in nodes)
    )
    settings = "-A", f"LISTEN=udp:127.0.0.1:{port}", "-A", f'NODES="{listed}"'
    command = ["kamailio", "-DD", "-E", "-f", DEPLOY / "kamailio.cfg", "-Y", folder, *settings]
    with subprocess.Popen(command) as process:
        try:
            eventually(lambda: f":{port:04X} " in Path("/proc/net/udp").read_text())
            yield port
        finally:
            process.terminate()


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_two_nodes_share_their_operators_and_outlive_each_other(db, tmp_path, speak, missing):
    if not shutil.which("kamailio"):
        missing("needs Kamailio (Debian's kamailio)")
    with ExitStack() as stack:
        nodes = []
        for name, ports in (("one", [30_000, 30_100]), ("two", [30_102, 30_200])):
            (tmp_path / name).mkdir()
            settings = f"{SETTINGS}[network]\nrtp_ports = {ports}\n"
            nodes.append(
                stack.enter_context(
                    Server(tmp_path / name, LISTINGS, settings, "--profile=classic", db=db)
                )
            )
        proxy = stack.enter_context(kamailio(tmp_path, nodes))
        first, second, *later, last = (stack.enter_context(SipPhone(proxy)) for _ in range(5))
        assert first.dial() == 200
        near, far = sorted(nodes, key=lambda node: -metric(node, "idas_live_calls"))
        operator = Operator(far.url, Accounts(far.directory.engine).add("ana", "operator"))
        first.listen()
        first.say(speak("Montgomery"))
        first.listen()
        assert first.press("0") == 200
        task = operator.next_task()
        assert operator.open(f"/desk/tasks/{task}/audio/1").read(4) in (b"fLaC", b"RIFF")
        operator.post(
            f"/desk/tasks/{task}/verdict", outcome="named", **{"name-surname": "Kowalski"}
        )
        operator.events.close()

        assert second.dial() == 200 and metric(far, "idas_live_calls") == 1
        far.process.kill()
        assert [(phone.dial(), phone.hang_up()) for phone in later] == [(200, 200)] * 2
        assert first.hang_up() == 200
        call = near.logged(lambda call: first.name in call["caller"])
        assert (call["outcome"], call["asked"]) == ("answered", "Kowalski")

        url = make_url(db)
        server = create_engine(url.set(database="postgres"), isolation_level="AUTOCOMMIT")
        with server.connect() as connection:
            connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s",
                (url.database,),
            )
            eventually(lambda: near.readiness() == "the database does not answer")
            assert last.dial() == 200
            eventually(lambda: "is not logged yet" in near.log)
            assert near.get("/healthz") == "alive\n"
            connection.exec_driver_sql(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
        server.dispose()
        eventually(lambda: near.readiness() == "ready")
        assert near.logged(lambda call: last.name in call["caller"])["outcome"] == "error"


def test_the_doctor_names_each_fault_and_passes_a_sound_node(tmp_path, load, db, run, write):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = "doctor", "--db", db, "--profile=classic", "--http", taken.getsockname()[1]
        status, lines, _ = run(*options, "--settings", write("contry = 1", "idas.toml"))
    faults = [line["name"].split()[0] for line in lines if not line["ok"] and line["advice"]]
    assert (status, faults) == (1, ["Settings", "Database", "HTTP"])
    load(LISTINGS)
    assert run(*options)[0] == 0


def test_the_log_hides_numbers_even_in_tracebacks():
    kept = "Call 12345678-1234-4abc-8def-123456789012 from 192.168.100.200 in /data/20270106"
    program = (
        "import logging, sys; from idas.cli.logs import start_logging; start_logging()\n"
        "try: raise ValueError(sys.argv[1])\n"
        "except ValueError: logging.exception('%s: %s.', sys.argv[2], '(617) 555-0188')"
    )
    log = subprocess.run(
        [sys.executable, "-c", program, "+34 923 000 142", kept], capture_output=True, text=True
    ).stderr
    assert f"{kept}: [number]." in log and "ValueError: [number]" in log
