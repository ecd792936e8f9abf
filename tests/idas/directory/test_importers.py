import csv

import pytest
from openpyxl import Workbook

from idas import import_files
from idas.directory.export import export
from idas.directory.imports import ImportOptions

CLEAN = "surname,first_name,phone\nMuñoz,Ana,0123\nTRUE,Bo,0456\n"
EXPECTED = [
    {"surname": "Muñoz", "first_name": "Ana", "phone": "0123"},
    {"surname": "TRUE", "first_name": "Bo", "phone": "0456"},
]


@pytest.fixture
def stored(tmp_path):
    def stored(path, **options):
        import_files([path], db := tmp_path / f"{path.name}.db", "en", ImportOptions(**options))
        export(db, out := tmp_path / "all.csv", backup=True)
        rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
        return [
            {name: text.lstrip("'") for name, text in row.items() if text and name != "id"}
            for row in rows
        ]

    return stored


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffStaff list, March\n\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("surname,first_name,phone", "LAST NAME, Given name ,Tel."),
        'Full name,Phone\nAna Muñoz,0123\n"TRUE, Bo",0456\n',
    ],
)
def test_files_as_people_save_them(stored, write, text):
    assert stored(write(text)) == EXPECTED


def test_another_encoding_is_named(stored, write):
    with pytest.raises(ValueError, match="--encoding"):
        stored(path := write(CLEAN, encoding="cp1252"))
    assert stored(path, encoding="cp1252") == EXPECTED


def test_a_workbook_keeps_zeros_and_true(stored, tmp_path):
    sheet = (book := Workbook()).active
    for row in (
        ["Staff"],
        [],
        ["Surname", "First name", "Phone"],
        ["Muñoz", "Ana", 123],
        [],
        [True, "Bo", "0456"],
    ):
        sheet.append(row)
    sheet["C4"].number_format = "0000"
    book.save(tmp_path / "staff.xlsx")
    assert stored(tmp_path / "staff.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("surname,phone\n", "holds no listings"),
        ("surname,phone\nReed,1,2\n", "line 2: 3 fields"),
        ("surname,phone\nReed,3.49E+10\n", "rounded"),
        ('surname,phone\n"Reed,1\nHale,2\n', "line 3"),
    ],
)
def test_a_bad_table_names_its_cause(stored, write, text, cause):
    with pytest.raises(ValueError, match=cause):
        stored(write(text))


def test_active_directory_has_people_and_other_things(stored, write):
    entry = (
        "dn: CN={0},DC=x\nchangetype: add\nobjectClass: {1}\nsn: {0}\ntelephoneNumber: 1\n{2}\n\n"
    )
    entries = [
        ("Reed", "user", "userAccountControl: 512\nmobile: 600"),
        ("Gone", "user", "userAccountControl: 514"),
        ("Board", "user", "msExchRecipientTypeDetails: 16"),
        ("Sales", "group", "cn: Sales"),
        ("Shy", "user", "msExchHideFromAddressLists: TRUE"),
    ]
    assert stored(write("".join(entry.format(*e) for e in entries), "ad.ldf")) == [
        {"surname": "Reed", "phone": "1", "private_phone": "600"},
        {"surname": "Shy", "phone": "1", "unlisted": "yes"},
    ]


def test_voicemail_hides_who_asks_and_never_keeps_a_password(stored, write):
    text = (
        "[general]\nformat=wav\n[staff]\n010 => 4242,Ann Reed,a@x.org\n;11 => 1,Old One\n"
        "12 => 9,Bo Shy,,,tz=x|hidefromdir=yes\n"
    )
    assert stored(write(text, "voicemail.conf")) == [
        {"surname": "Reed", "first_name": "Ann", "phone": "010", "email": "a@x.org"},
        {"surname": "Shy", "first_name": "Bo", "phone": "12", "unlisted": "yes"},
    ]


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        (
            "vcard/rfc6350-example.vcf",
            1,
            {"phone": "+1-418-656-9254 ext. 102", "private_phone": "+1-418-262-6501"},
        ),
        (
            "vcard/John_Doe_MS_OUTLOOK.vcf",
            1,
            {"phone": "(905) 555-1234", "department": "Accounting"},
        ),
        ("vcard/John_Doe_ANDROID.vcf", 4, {"private_phone": "123456789"}),
        ("vcard/roundcube_apple.vcf", 1, {"company": "Apple Computer AG"}),
        ("ldif/389ds_Example.ldif", 150, {"surname": "Carter", "room": "4612"}),
        ("ldif/openldap_test.ldif", 11, {"first_name": "Barbara", "phone": "+1 313 555 9022"}),
        ("csv/roundcube_gmail.csv", 1, {"phone": "mainphone; workphone", "fax": "workfax"}),
        ("csv/rolomind_google_new_header.csv", 4, {"surname": "Doe", "phone": "+1-555-0123"}),
        ("asterisk/basic-pbx_voicemail.conf", 15, {"surname": "Berny", "phone": "1101"}),
    ],
)
def test_real_exports(stored, data, name, count, first):
    rows = stored(data / "formats" / name)
    assert (len(rows), {column: rows[0].get(column) for column in first}) == (count, first)
