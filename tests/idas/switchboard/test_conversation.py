import re
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idas import Directory, demo
from idas.directory.listing import DirectoryError
from idas.switchboard import roster
from idas.switchboard.belief import Belief
from idas.switchboard.conversation import Conversation
from idas.switchboard.policy import POLICY


def outcome(reply):
    return " ".join([reply.action, *reply.services, *(x.phone for x in reply.listings)])


@pytest.mark.parametrize(
    ("turns", "last"),
    [
        ("Mike", "connect connect 506"),
        ("I'd like to talk to Mrs. White, please", "connect connect 507"),
        ("Raman, Priya", "connect connect 512"),
        ("This is Helen Smith, could you put me through to Priya?", "connect connect 512"),
        ("reception", "connect connect 500"),
        ("the front desk please", "connect connect 500"),
        ("someone in HR", "connect connect 512"),
        ("what's Mary's e-mail? She's in the speech group", "tell email 507"),
        ("what's Mary's e-mail?|she's in accounts", "tell email 508"),
        ("I need a fax number|Helen Smith", "tell fax 509"),
        ("the phone and fax of Mr Smith", "tell phone fax 510"),
        ("what number do I fax Priya on", "tell fax 512"),
        ("where does Lindqvist sit?", "tell room 511"),
        ("which department is Thornton in", "tell unit 513"),
        ("Mike Anderson's number|and his fax?", "tell fax 506"),
        ("Mike Anderson's fax|what about Priya Raman?", "tell fax 512"),
        ("Mike Anderson's fax|Priya Raman", "connect connect 512"),
        ("Mike Anderson's fax|put me through", "connect connect 506"),
        ("Helen Smith|no, not Helen, Peter|yes", "connect connect 510"),
        ("Helen Smith|not Helen|yes", "connect connect 510"),
        ("Helen Smith|no, her room", "tell room 509"),
        ("Helen Smith|no|Helen Smith", "ask connect 509"),
        ("Helen, no, Peter Lindqvist", "connect connect 511"),
        ("Smith|I don't know|no|yes", "connect connect 510"),
        ("Mary|Peter Smith", "connect connect 510"),
        ("Sales|Thornton", "connect connect 513"),
        ("Mike Andersen", "ask connect 506"),
        ("Zed Quux|Zed Quux|R A M A N|yes", "connect connect 512"),
        ("Mike's mobile", "tell private 506"),
        ("Mary White's home number", "refuse private 507"),
        ("Put me through to Helen Smith's office", "connect connect 509"),
        ("hook me up with Mr Thornton", "connect connect 513"),
        ("Where do I fax Priya at the office?", "tell fax 512"),
        ("Don't connect me, just give me Priya's number", "tell phone 512"),
        ("Smith|the man", "ask connect 510"),
        ("Legal|anyone|yes", "connect connect 509"),
        ("Helen Smith's email|I meant Peter Smith", "tell email 510"),
        ("Mike Andersen|blah blah|blah blah|R A M A N|yes", "connect connect 512"),
        ("Lemme speak to Priya Raman", "connect connect 512"),
        ("Mary|operator", "operator"),
        ("gibberish words|more of them|and yet more|nothing useful", "operator"),
    ],
)
def test_english_dialogues(talk, turns, last):
    assert outcome(talk(turns)[-1]) == last


@pytest.mark.parametrize(
    ("turns", "last"),
    [
        ("¿Me pone con Paco Toledo?", "connect connect 513"),
        ("con la señora García", "connect connect 509"),
        ("Garcia Luna", "connect connect 510"),
        ("quería hablar con Nuria de la Fuente", "connect connect 512"),
        ("el fax del señor Andrade|¿y su despacho?", "tell room 506"),
        ("el correo de María|está en contabilidad", "tell email 508"),
        ("Elena García|no, Elena no, Pedro|sí", "connect connect 510"),
        ("Elena García|no, con Pedro Villalobos", "connect connect 511"),
        ("póngame con el despacho del señor Andrade", "connect connect 506"),
        ("páseme el teléfono del señor Andrade", "tell phone 506"),
        ("¿dónde le mando un correo a Nuria?|llámala", "connect connect 512"),
        ("recepción, por favor", "connect connect 500"),
        ("el móvil de María Blanco", "refuse private 507"),
    ],
)
def test_spanish_dialogues(talk, turns, last):
    assert outcome(talk(turns, "es")[-1]) == last


@pytest.mark.parametrize(
    "turns",
    [
        "Mrs. Mike White",
        "Mrs. Michael Anderson",
        "Mike White|Mike White|W H I T E",
        "connect me to Priya Wilkinson",
        "priya wilkinson",
        "Mary|Thornton",
        "I had lunch with Mike yesterday",
        "don't call Mike Anderson",
        "Mike Page",
        "Hi, Mike Anderson here",
        "anyone but Mike Anderson",
        "I had a talk with Mike Anderson last week",
        "tell Mike Anderson I said hi",
        "my neighbour is Mike Anderson",
        "we beat Mike Anderson",
        "yes|yes please|connect me",
        "||",
    ],
)
def test_nobody_is_connected_who_was_not_asked_for(talk, turns):
    assert "connect" not in [reply.action for reply in talk(turns)]


@pytest.mark.parametrize(
    "remark", ["Mi vecino se llama Paco Toledo", "se casó con Paco Toledo", "estoy con Paco Toledo"]
)
def test_a_spanish_remark_connects_nobody(talk, remark):
    assert talk(remark, "es")[0].action == "ask"


def test_what_fits_no_listing_is_never_offered(talk):
    (reply,) = talk("Mrs. Mike White")
    assert (reply.step, reply.listings) == ("nobody", ())


def test_a_question_says_what_was_understood_and_asks_what_separates_best(load, db, talk):
    rows = "".join(f"Ann,Lee,{unit},{n}\n" for n, unit in enumerate(["Sales", "Legal", "Stores"]))
    load(f"first_name,surname,department,phone\n{rows}Bob,Ray,Sales,7\nTom,Ray,Sales,8\n")
    with Directory(db) as directory:
        lee, ray = (talk(f"the fax of {name}", directory=directory)[0] for name in ("Lee", "Ray"))
    assert (lee.item, ray.item) == ("department", "first_name")
    assert re.match("The fax number for which Lee", lee.text)


def test_an_address_is_spelled_on_request(talk):
    plain, spelled = talk("Priya's email|could you spell that")
    assert "priya.raman@example.com" in plain.text
    assert "P-R-I-Y-A dot R-A-M-A-N at E-X-A-M-P-L-E dot C-O-M" in spelled.text


def test_prompts_vary(talk):
    assert len({talk("Mike")[0].text for _ in range(30)}) > 1


def test_an_unlisted_person_is_answered_as_one_who_was_never_there(talk, load, db):
    rows = (demo.FOLDER / "en" / "staff.csv").read_text().splitlines()
    load("\n".join(row for row in rows if "Hale" not in row))
    turns = "Victor Hale|someone in accounts|Hale's number|H A L E"
    with Directory(db) as without:
        hidden, never = talk(turns), talk(turns, directory=without)
    assert [(r.step, r.listings) for r in hidden] == [(r.step, r.listings) for r in never]


WORDS = "Mary White Victor Hale Accounts home private mobile number fax her yes no not repeat spell"


@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split()), max_size=5) | st.tuples(st.text(max_size=20)),
        max_size=6,
    )
)
def test_no_wording_draws_out_a_hidden_number(staff, turns):
    conversation = Conversation(staff())
    for words in turns:
        reply = conversation.ask(" ".join(words))
        shown = re.sub(r"\W", "", reply.text + str([*map(asdict, reply.listings)]))
        assert not re.search("0178|514|victorhale", shown)


def test_a_change_to_the_directory_counts_at_once(load, db, talk):
    header = "first_name,surname,title,phone,aliases,unlisted\n"
    load(f"{header}Ann,Lee,,1,,\n")
    with Directory(db) as directory:
        conversation = Conversation(directory)
        assert conversation.ask("Ann Lee's room").action == "tell"
        load(f"{header}Ann,Lee,,1,,yes\nIfeoma,Szczepanik,Finance Director,2,Okoro,\n")
        assert conversation.ask("and her number?").listings == ()
        for request in ("Szczepanik", "Ifeoma Okoro", "the finance director"):
            assert outcome(talk(request, directory=directory)[0]) == "connect connect 2"


def test_a_nickname_that_fits_one_listing_is_enough(load, db, talk):
    load("first_name,surname,phone\nMichael,White,1\nMary,White,2\nPeter,Novak,3\n")
    with Directory(db) as directory:
        alone, paired = (
            talk(f"talk to {n}", directory=directory)[0] for n in ("Mike", "Mike Peter")
        )
    assert (outcome(alone), outcome(paired)) == ("connect connect 1", "ask")


def test_a_department_may_have_a_sign_or_a_digit_in_its_name(load, db, talk):
    load("department,phone\nR&D,1\nWard 2,2\n")
    with Directory(db) as directory:
        replies = [talk(text, directory=directory)[0] for text in ("R&D", "the number of ward two")]
    assert list(map(outcome, replies)) == ["connect connect 1", "tell phone 2"]


def test_a_name_that_was_not_made_out_leaves_the_one_that_is_known(staff):
    belief = Belief(roster.roster_of(staff()), known=(("surname", "Smith"),))
    helen, unclear = ("first_name", "Helen"), ("surname", roster.STRANGE)
    assert belief.restated((helen, unclear)) == (helen,)
    assert belief.restated((unclear,)) == (unclear,)


def test_m_is_a_woman_where_h_is_a_man(load, db, talk):
    load("nombre,apellidos,sexo,teléfono\nAna,Gil,M,1\nLuis,Gil,H,2\n", "es")
    with Directory(db) as directory:
        assert outcome(talk("la señora Gil", directory=directory)[0]) == "connect connect 1"


def test_limits_are_named(talk, load, db, monkeypatch):
    with pytest.raises(ValueError, match="up to 1,000 characters"):
        talk("Mike " * 300)
    monkeypatch.setattr(roster, "MOST_LISTINGS", 1)
    load("surname,phone\nLee,1\nRay,2\n")
    with Directory(db) as directory, pytest.raises(DirectoryError, match="up to 1 listings"):
        Conversation(directory)


def test_every_rule_names_a_step_that_exists():
    assert all(hasattr(Conversation, f"_{rule.do}") for rule in POLICY.rules)
