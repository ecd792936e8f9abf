import pytest

from idas import Directory, import_files
from idas.directory.export import export
from idas.directory.imports import ImportOptions, undo_import

HEAD = "city,surname,first_name,street,phone,aliases,unlisted\n"
PUBLIC = "Boston,Reed,Ann,,101,,\n"
SECRET = "Salem,Quill,Zed,1 Oak St,5550199,Zorro,{}\n"


def test_every_word_for_yes_and_no(load, find):
    words = ["Yes", "x", "SÍ", "true", "1", "hidefromdir", "", "No", "FALSE", "0"]
    load("surname,phone,unlisted\n" + "".join(f"Reed,{n},{word}\n" for n, word in enumerate(words)))
    assert find(surname="Reed") == ["6", "7", "8", "9"]


@pytest.mark.parametrize("listed_first", [False, True])
def test_an_unlisted_listing_leaves_no_trace(load, find, db, tmp_path, listed_first):
    for flag in ["no"] * listed_first + ["yes"]:
        load(HEAD + PUBLIC + SECRET.format(flag))
    assert (
        find(surname="Quill")
        == find(surname="Quil")
        == find(surname="Zorro")
        == find(city="Salem")
        == []
    )
    with Directory(db) as directory:
        names = [directory.index(item).names for item in ("city", "surname", "first_name")]
        assert (names, directory.complete("surname", "Q")) == ([["Boston"], ["Reed"], ["Ann"]], [])
    export(db, tmp_path / "out.csv")
    assert "5550199" not in (tmp_path / "out.csv").read_text()
    export(db, tmp_path / "backup.csv", backup=True)
    assert "5550199" in (tmp_path / "backup.csv").read_text()


def test_no_import_or_undo_lists_it_again_by_accident(load, find, db):
    load(HEAD + SECRET.format("no"))
    load(HEAD + SECRET.format("yes"))
    undo_import(db)
    load(HEAD + PUBLIC, replace=True)
    assert load(HEAD + SECRET.format("no")).kept_unlisted == 1
    load("surname,first_name,street,phone\nQuill,Zed,7 New Rd,555 0199\n")
    assert find(surname="Quill") == []
    load(
        "city,surname,first_name,street,phone,unlisted\nSalem,Quill,Zed,7 New Rd,5550199,no\n",
        relist=True,
    )
    assert find(surname="Quill") == ["5550199"]


@pytest.mark.parametrize("flags", [("yes", ""), ("", "yes")])
@pytest.mark.parametrize("street", ["1 Oak St", "2 Elm St"])
def test_a_second_row_does_not_give_the_number_away(load, find, flags, street):
    load(
        HEAD
        + PUBLIC
        + SECRET.format(flags[0])
        + SECRET.format(flags[1]).replace("1 Oak St", street)
    )
    assert find(surname="Quill") == []


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("name", ["surname", "company"])
@pytest.mark.parametrize("numbers", ["5550199; 5550123", "5550123; 555 01 9 9"])
def test_nor_does_a_row_that_has_it_among_others(load, find, together, name, numbers):
    head = f"{name},street,phone,unlisted\n"
    rows = ["Quill,1 Oak St,5550199,yes\nQuill,3 Ash St,5550777,\n", f"Quill,2 Elm St,{numbers},\n"]
    for text in ["".join(rows)] if together else rows:
        load(head + text)
    assert find(**{name: "Quill"}) == ["5550777"]


def test_a_column_that_may_mean_unlisted_is_not_ignored(load, find):
    text = "surname,phone,Hide from book?\nReed,1,yes\nHale,2,\n"
    with pytest.raises(ValueError, match="--map"):
        load(text)
    load(text, columns={"Hide from book?": "unlisted"})
    assert find(surname="Reed") == []


def test_private_numbers_need_consent_which_does_not_pass_to_a_new_number(load, find, db):
    text = "Last Name,Business Phone,Mobile Phone\nReed,101,{}\n"
    assert load(text.format(600)).private_numbers == 1
    assert find("private_phone", surname="Reed") == [""]
    load(text.format(600), private_consent=True)
    assert find("private_phone", surname="Reed") == ["600"]
    load(text.format(700))
    assert find("private_phone", surname="Reed") == [""]


def test_undo_does_not_give_back_consent_that_was_withdrawn(load, find, db):
    for consent in ("yes", "no"):
        load(f"surname,phone,private_phone,private_consent\nReed,101,600,{consent}\n")
    undo_import(db)
    assert find("private_phone", surname="Reed") == [""]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_round_trips_and_keeps_formulas_as_text(load, find, db, tmp_path, name):
    load("surname,company,phone,private_phone\n=1+1,'@home,+34 091,\nTRUE,,007,600\n")
    export(db, out := tmp_path / name)
    assert import_files([out], db, "en", ImportOptions(replace=True)).unchanged == 2
    assert name.endswith("xlsx") or "'=1+1" in out.read_text()
    export(db, out, backup=True)
    import_files([out], copy := tmp_path / "copy.db", "en", ImportOptions(private_consent=True))
    with Directory(copy) as directory:
        assert directory.lookup(surname="TRUE")[0].numbers == ["007", "600"]
