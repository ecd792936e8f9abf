import asyncio
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from idas import Directory
from idas.desk import live
from idas.desk.dispatch import Dispatcher
from idas.desk.operators import Task, Verdict
from idas.desk.queue import Queue
from idas.desk.records import CallRecord
from idas.directory.database import writing
from idas.settings import Operators


@pytest.fixture
def desk(db, load):
    """A call node, and two consoles on other nodes."""
    load("surname,phone\nReed,1\n")
    with Directory(db) as directory, ExitStack() as stack:
        queue = Queue(directory.engine, Operators(wait_seconds=2, react_seconds=1))
        stack.callback(queue.close)
        consoles = [Dispatcher(directory.engine) for _ in range(2)]

        def sit(name, console=0):
            stack.enter_context(consoles[console].seated(name))
            consoles[console].set_ready(name, True)

        def post(name):
            return asyncio.ensure_future(
                queue.complete(Task(CallRecord(name, "sip", ""), "surname"))
            )

        async def until(condition):
            for _ in range(500):
                if found := condition(consoles[0].board()):
                    return found
                await asyncio.sleep(0.02)
            raise AssertionError(consoles[0].board())

        yield SimpleNamespace(**locals())


def held(board):
    return {task.operator: task for task in board.tasks if task.operator}


def test_each_task_goes_to_one_operator_across_nodes(desk):
    async def run():
        assert not desk.queue.is_staffed()
        for number in range(4):
            desk.sit(f"op{number}", number % 2)
        assert desk.queue.is_staffed()
        calls, done = [desk.post(str(number)) for number in range(12)], []
        while len(done) < len(calls):
            for name, task in (await desk.until(held)).items():
                verdict = Verdict("named", {"surname": task.call_id}, name)
                assert not desk.consoles[0].finish(task.id, Verdict("named", {}, "another"))
                done += [task.call_id] * desk.consoles[0].finish(task.id, verdict)
        assert len(set(done)) == len(calls)
        assert [(await call).names["surname"] for call in calls] == list(map(str, range(12)))

    asyncio.run(run())


def test_a_task_leaves_one_who_does_not_react_and_the_wait_ends(desk):
    async def run():
        desk.sit("ana")
        desk.sit("bob")
        call = desk.post("1")
        await desk.until(lambda board: "ana" in held(board))
        await desk.until(lambda board: "bob" in held(board))
        assert [seat.operator for seat in desk.consoles[0].board().seats if seat.ready] == ["bob"]
        assert await call is None
        await desk.until(lambda board: not board.tasks)

    asyncio.run(run())


def test_the_wait_runs_over_for_an_operator_at_work_even_during_an_import(desk):
    async def run():
        desk.sit("ana")
        call, began = desk.post("1"), time.time()
        task = (await desk.until(held))["ana"]
        while time.time() < began + 2.4:
            desk.consoles[0].touch("ana", task.id)
            await asyncio.sleep(0.1)
        assert desk.consoles[0].finish(task.id, verdict := Verdict("not_listed", {}, "ana"))
        assert await call == verdict

    with writing(desk.directory.engine):
        asyncio.run(run())


def test_a_dead_node_leaves_no_task_or_operator_behind(desk):
    stale = {"seen": time.time() - 2 * live.STALE}
    with live.open_live(desk.directory.engine).begin() as connection:
        connection.execute(
            live.seats.insert(), stale | {"operator": "x", "ready": True, "since": 0}
        )
        task = {"id": "t", "call_id": "c", "item": "", "created": 0, "patience": 9, "details": {}}
        connection.execute(live.tasks.insert(), stale | task)
        connection.execute(live.clips.insert(), {"task_id": "t", "turn": 1, "flac": b"audio"})
    assert not desk.queue.is_staffed()
    desk.sit("ana")
    asyncio.run(desk.until(lambda _: not desk.consoles[0].clips("t")))
