from idas import Keys, ScriptedLine
from idas.desk.operators import Verdict

FAILING = ("person", "Boston", "Mumble", "Margaret", "Q Q")


class Desk:
    def __init__(self, *verdicts):
        self.verdicts, self.tasks = list(verdicts), []

    def is_staffed(self):
        return True

    async def complete(self, task):
        self.tasks.append(task)
        return self.verdicts.pop(0)


def rungs(record):
    return [event["rung"] for event in record.happened("item")]


def test_an_operator_completes_just_the_failed_item(dial):
    record, line = dial(*FAILING, desk=(desk := Desk(Verdict("named", {"surname": "Henderson"}))))
    assert desk.tasks[0].items == {"city": "Boston", "surname": "", "first_name": "Margaret"}
    assert "One moment, please." in line.transcript
    assert [listing.phone for listing in record.listings] == ["617 555 0101"]
    assert rungs(record) == ["first", "operator", "first"]


def test_an_operator_corrects_a_settled_item(dial):
    names = {"city": "Denver", "surname": "Anderson", "first_name": "Peter"}
    record, _ = dial(*FAILING, desk=Desk(Verdict("named", names)))
    assert [listing.phone for listing in record.listings] == ["303 555 0103"]
    assert {event["item"]: event["name"] for event in record.happened("correction")} == names


def test_the_caller_is_asked_again_twice_at_most(dial):
    desk = Desk(Verdict("again"), Verdict("again"), Verdict("not_listed"))
    record, _ = dial(*FAILING, "Mumble", "Mumble", desk=desk)
    assert [task.can_ask_again for task in desk.tasks] == [True, True, False]
    assert (record.outcome, record.listings) == ("not_found", [])


def test_an_operator_takes_the_call_but_not_at_a_premium_rate(dial):
    for moves in ([Keys("0")], ["person", "Boston", "operator"]):
        record, line = dial(*moves, desk=Desk(Verdict("transfer", number="201")))
        assert (line.transfers, record.is_unserved) == (["201"], False)
    _, line = dial(*FAILING, desk=Desk(Verdict("transfer", number="1 900 555 0110")))
    assert (line.transfers, "leave a message" in line.transcript[-1]) == ([], True)


def test_after_a_wait_in_vain_the_caller_leaves_a_message(dial, speak):
    record, _ = dial(*FAILING, speak("Please call me"), desk=(desk := Desk(None)))
    assert (record.outcome, len(desk.tasks), rungs(record)) == ("message", 1, ["failed"])


def test_a_listing_that_was_refused_is_offered_again_if_an_operator_hears_it(dial, speak):
    heard = ("person", "Boston", speak("Hansen"), "Margaret")

    def call(last_word):
        desk, moves = Desk(Verdict("named", {"surname": "Henderson"}), None), iter(heard)

        def move(question):
            if question.topic == "confirm":
                return last_word if desk.tasks else "no"
            return "Q Q" if question.topic == "spell" else next(moves, "goodbye")

        return dial(line=ScriptedLine(move), desk=desk)[0]

    assert (record := call("yes")).happened("refused")
    assert [listing.phone for listing in record.listings] == ["617 555 0101"]
    assert call("no").listings == []
