import pytest

from idas import Directory, import_files
from idas.directory.imports import respell

SPANISH = """Población;Apellidos;Nombre;Empresa;Departamento;Tel.
Coruña, A;de la Fuente García;María del Carmen;;;1
Donostia/San Sebastián;Ruiz de Alarcón Gil;José;;;2
Madrid;Giménez Vaca;MARIA PILAR;;;3
Madrid;;;Xerox España, S.A.U.;;4
Madrid;;;Banco Bilbao Vizcaya Argentaria SA;;5
Madrid;;;;Recepción;6
"""
ENGLISH = """surname,first_name,company,phone,aliases
O'Brien,William,,1,
van der Berg,Laurie,,2,Hale
McDonald,Lori,,3,
Smyth,Ann,,4,
Smith-Jones,Ann,,5,
Smith,Ann,,6,
NULL,Nan,,7,
,,Baxter & Sons Inc.,8,
Nguyen,Al,,9,
"""


def test_spanish_names_as_callers_know_them(load, find):
    load(SPANISH, "es")
    queries = {
        "1": [
            {"city": "A Coruña"},
            {"city": "coruna"},
            {"surname": "Fuente"},
            {"surname": "de la Fuente García"},
            {"first_name": "Carmen"},
            {"first_name": "Mari Carmen"},
        ],
        "2": [
            {"city": "San Sebastian"},
            {"city": "Donostia"},
            {"surname": "Ruiz de Alarcón"},
            {"first_name": "Pepe"},
        ],
        "3": [
            {"surname": "Jiménez"},
            {"surname": "Jimenez Baca"},
            {"first_name": "María del Pilar"},
        ],
        "4": [{"company": "xerox españa"}],
        "5": [{"company": "BBVA"}],
        "6": [{"company": "recepcion"}],
    }
    assert [
        (query, phone)
        for phone, own in queries.items()
        for query in own
        if find(**query) != [phone]
    ] == []


def test_english_names_slips_and_ranking(load, find):
    load(ENGLISH)
    assert find(surname="o brien", first_name="Bill") == ["1"]
    assert find(surname="Berg") == find(surname="Hale", first_name="Laurie") == ["2"]
    assert find(surname="Mc Donald") == find(surname="McDonlad") == ["3"]
    assert find(surname="smith") == ["6", "5"]
    assert find(surname="null", first_name="nan") == ["7"]
    assert find(company="Baxter and Sons") == ["8"]
    assert find(surname="%") == find(surname="'; DROP TABLE listings; --") == []


def test_completion_is_narrowed_by_what_is_settled(load, db):
    load("city,surname,phone\nSalem,Smith,1\nSalem,Smith,2\nSalem,Smart,3\nBoston,Small,4\n")
    with Directory(db) as directory:
        assert directory.complete("surname", "sm", {"city": "Salem"}) == ["Smith", "Smart"]
        assert directory.complete("surname", "smiht") == ["Smith"]


def test_a_running_engine_sees_new_names_and_respellings(load, db, write):
    load(ENGLISH)
    with Directory(db) as directory:
        assert directory.index("surname").vocabulary.number("Wynn") is None
        import_files([write("surname,phone\nWynn,10\n", "new.csv")], db)
        assert len(directory.index("surname").vocabulary.homophones("Wynn")) == 1
        respell(db, "nguyen", "win")
        vocabulary = directory.index("surname").vocabulary
        assert [vocabulary.names[n] for n in vocabulary.homophones("Wynn")] == ["Wynn", "Nguyen"]


def test_a_missing_or_foreign_database_is_named_and_left_alone(tmp_path, write):
    with pytest.raises(ValueError, match="no such directory"):
        Directory(tmp_path / "absent.db")
    with pytest.raises(ValueError, match="not a database"):
        import_files([text := write(ENGLISH)], text, "en")
    assert (text.read_text(), (tmp_path / "absent.db").exists()) == (ENGLISH, False)
