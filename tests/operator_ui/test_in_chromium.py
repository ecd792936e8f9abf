"""The console as operators meet it, on a running `idas serve`."""

import asyncio
import re
import shutil
import threading
import uuid
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from idas.desk.accounts import Accounts
from idas.desk.audit import Audit
from idas.desk.log import CallLog
from idas.desk.operators import Task
from idas.desk.queue import Queue
from idas.settings import Operators
from idas.telephony.audiosocket import AUDIO, CALL_ID, END, KEY, frame, read_frame
from idas.telephony.stream import to_pcm
from tests.serving import Server

SETTINGS = 'country = "US"\n[voice]\nmodel = "built-in"\n[operators]\nreact_seconds = 30\n'
ITEMS = {"city": "Boston", "surname": "", "first_name": "Margaret"}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory, recognizer, listings):
    recognizer("en", "neural")
    with Server(tmp_path_factory.mktemp("console"), listings, SETTINGS) as server:
        yield server


@pytest.fixture(scope="module")
def browser(missing):
    if not (chromium := shutil.which("chromium")):
        missing("needs chromium")
    flags = ["--disable-background-networking", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def background():
    """Runs a coroutine beside the test, and gives its future."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop)
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture
def sit(server, browser, password):
    """Gives a new user a desk, and sets them ready."""
    contexts, errors = [], []

    def sit(role="operator"):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 720}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog))
        page.name = uuid.uuid4().hex[:6]
        link = Accounts(server.directory.engine).add(page.name, role, "201")
        page.goto(f"{server.url}/welcome/{link}?next=/desk")
        page.get_by_label("Password").fill(password)
        page.get_by_label("The same again").fill(password)
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_have_text("You are away.")
        page.keyboard.press("Alt+w")
        expect(page.get_by_role("switch")).to_be_checked()
        return page

    yield sit
    for context in contexts:
        for page in context.pages:
            if page.url.endswith("/desk") and page.get_by_role("switch").is_checked():
                page.get_by_role("switch").click()
                expect(page.get_by_role("switch")).not_to_be_checked()
        context.close()
    assert errors == []


@pytest.fixture
def post(server, background, a_call):
    """Puts a task in the queue from another call node."""
    queue, tasks = Queue(server.directory.engine, Operators(react_seconds=30)), []

    def post(**changes):
        heard = {"Hendricks": 0.4, "Henderson": 0.3, "<script>alert(1)</script>": 0.1}
        task = Task(a_call("posted"), "surname", ["Hendricks"], heard, ITEMS, [], True, True)
        tasks.append(background(queue.complete(replace(task, **changes))))
        return tasks[-1]

    yield post
    for task in tasks:
        task.cancel()
    background(asyncio.sleep(0.05)).result()
    queue.close()


@contextmanager
def calling(server, background, moves):
    """Makes each move after a prompt. Gives the call's id, and its future; hangs up on leaving."""
    call_id = uuid.uuid4()

    async def call():
        reader, writer = await asyncio.open_connection("127.0.0.1", server.audiosocket)
        writer.write(frame(CALL_ID, call_id.bytes))
        quiet, heard = 0, False
        try:
            while (message := await read_frame(reader))[0] != END:
                quiet, heard = (0, True) if any(message[1]) else (quiet + 1, heard)
                if heard and quiet == 35 and moves:
                    move, heard = moves.pop(0), False
                    keys = isinstance(move, str)
                    parts = (
                        [frame(KEY, k.encode()) for k in move]
                        if keys
                        else [frame(AUDIO, to_pcm(move))]
                    )
                    writer.write(b"".join(parts))
        finally:
            writer.close()

    try:
        yield call_id, (future := background(call()))
    finally:
        future.cancel()


def test_a_failed_call_is_heard_and_completed_by_keyboard(server, background, sit, speak):
    page, played = sit(), []
    page.expose_function("played", lambda source: played.append(source))
    page.evaluate("addEventListener('ended', (event) => played(event.target.src), true)")
    # To a confirmation these keys are no answer, and as a spelling they fit no name.
    moves = [speak("Boston"), speak("Thibodeaux"), speak("Margaret"), *["99#"] * 9]
    with calling(server, background, moves) as (call_id, call):
        expect(page.get_by_role("heading", name="Surname needed")).to_be_visible(timeout=60_000)
        moves.clear()
        expect(page.get_by_role("combobox", name="City")).to_have_value("Boston")
        expect(page.get_by_role("combobox", name="Surname")).to_be_focused()
        while not played:
            expect(page.locator("#notice")).to_be_empty()
            expect(page.locator("#task")).to_be_visible()
        assert played[0].endswith("/audio/2")
        expect(page.get_by_role("option", name="Henley")).to_have_count(0)
        number = page.get_by_role("option", name="Henderson").locator("kbd").inner_text()
        page.keyboard.press(number)
        expect(page.locator("#matches")).to_contain_text("1 Oak Street")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_have_text("Sent.")
        moves.append("2")  # Connect me.
        call.result(60)
    assert server.get(f"/transfer/{call_id}") == "4172"
    logged = server.logged(lambda call: call["outcome"] == "answered")
    assert logged["asked"] == "Boston, Henderson, Margaret"
    kept = CallLog(server.directory.engine).corrected_speech()
    assert [(row.name, row.turn) for row in kept] == [("Henderson", 2)]
    assert Audit(server.directory.engine).entries(page.name, "listened", 1)


def test_a_task_disappears_when_the_caller_hangs_up(server, background, sit):
    page = sit()
    with calling(server, background, ["0"]):
        expect(page.locator("#task")).to_contain_text("Asked for an operator")
    expect(page.locator("#notice")).to_have_text("The caller has gone.")
    page.get_by_role("link", name="Follow-ups").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Abandoned")


def test_typing_undoing_and_correcting_a_settled_item(sit, post):
    page, task = sit(), post()
    expect(page.get_by_role("option")).to_have_text(
        [re.compile("Henderson"), re.compile("refused")]
    )
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("Type a name")
    page.keyboard.press("Alt+n")
    page.keyboard.press("Escape")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("den")
    page.keyboard.press("Tab")
    expect(page.get_by_role("option")).to_have_text([re.compile("Henley")])
    page.keyboard.type("henly\n")
    verdict = task.result(30)
    assert (verdict.outcome, verdict.names) == ("named", {"city": "Denver", "surname": "Henley"})
    for key, outcome in (("n", "not_listed"), ("a", "again"), ("t", "transfer")):
        expect(page.locator("#task")).to_have_count(0)
        task = post()
        expect(page.locator("#task")).to_be_visible()
        page.keyboard.press(f"Alt+{key}")
        page.keyboard.press("Enter")
        assert task.result(30).outcome == outcome
    assert task.result().number == "201"
    expect(page.get_by_role("switch")).not_to_be_checked()


def test_an_applications_own_list_and_a_whole_call(sit, post):
    page, name = sit(), "<script>alert(1)</script>"
    task = post(items={}, choices=["Sales", name])
    expect(page.get_by_role("option")).to_contain_text([name, "Sales"])
    page.keyboard.type("1\n")
    assert task.result(30).names == {"surname": name}
    task = post(item="", items={}, can_ask_again=False, can_transfer=False)
    expect(page.get_by_role("button", name="Take a message")).to_be_focused()
    page.keyboard.press("Enter")
    assert task.result(30).outcome == "message"


def test_two_operators_race_and_the_winner_vanishes(sit, post):
    first, second = sit(), sit()
    task = post()
    expect(first.locator("#task")).to_be_visible()
    url = first.locator("#task").get_attribute("data-url")
    token = second.locator("#desk").get_attribute("data-token")
    fields = {"outcome": "not_listed", "csrf_token": token}
    assert second.request.post(second.url[:-5] + f"{url}/verdict", form=fields).status == 409
    assert second.locator("#task").count() == 0
    first.close()
    expect(second.locator("#task")).to_be_visible(timeout=10_000)
    second.keyboard.type("1\n")
    assert (task.result(30).operator, task.result().names) == (
        second.name,
        {"surname": "Henderson"},
    )


def test_the_server_restarts_under_an_open_page(server, sit, post):
    page, task = sit(), post()
    expect(page.locator("#task")).to_be_visible()
    server.process.kill()
    expect(page.locator("#status")).to_have_text("Connecting…")
    server.start()
    expect(page.locator("#task")).to_be_visible()
    page.keyboard.type("1\n")
    assert task.result(30).names == {"surname": "Henderson"}


@pytest.mark.parametrize(("switch", "theme"), [("Español", "light"), ("Dark", "dark")])
def test_every_page_fits_and_has_no_serious_axe_finding(server, sit, post, a_call, switch, theme):
    CallLog(server.directory.engine).store(
        a_call(theme, name="<script>alert(1)</script>"), 30, True
    )
    page, faults = sit("supervisor"), defaultdict(list)

    def check():
        found = Axe().run(page).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        faults[page.url] += [(v["id"], v["nodes"][0]["html"]) for v in serious]
        faults[page.url] += ["too wide"] * page.evaluate("document.body.scrollWidth > 1280")

    with page.expect_navigation():
        page.get_by_role("button", name=switch).click()
    assert page.locator("html").get_attribute("data-theme") == (theme if theme == "dark" else None)
    check()
    post()
    expect(page.locator("#task")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollHeight") <= 720
    check()
    paths = "board figures calls follow-ups audit directory?city=Boston directory/3 directory/new"
    paths += f" calls/{theme} directory/pronunciations?name=Henley sign-in none directory/uploads"
    for path in paths.split():
        assert page.goto(f"{server.url}/{path}").ok == (path != "none")
        check()
    page.locator("[type=file]").set_input_files(server.db.with_name("listings.csv"))
    page.locator("main .primary").click()
    expect(page.locator(".tiles")).to_be_visible()
    check()
    assert not any(faults.values()), faults


def test_an_operator_reads_a_request_and_picks_its_route(sit, post):
    routes = {"lost_card": 0.2, "billing": 0.1, "new_orders": 0.0}
    asked = {"item": "route", "refused": [], "items": {}, "heard": routes, "choices": list(routes)}
    page, task = sit(), post(**asked, transcript="<b>a new boiler")
    expect(page.locator("#transcript")).to_contain_text("<b>a new boiler")
    expect(page.get_by_role("button", name="No route fits")).to_be_enabled()
    page.keyboard.type("order\n")
    assert task.result(30).names == {"route": "new_orders"}
