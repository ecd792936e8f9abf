import pytest

from idas import Directory
from idas.desk.suggestions import suggest

LISTINGS = """city,surname,first_name,phone,unlisted
Boston,Henderson,William,1,
Boston,Henderson,William,2,
Boston,Hendricks,William,3,
Boston,Hen,William,4,
Boston,Henshaw,William,5,yes
Boston,Henning,Susan,6,
Denver,Henley,William,7,
"""
TASK = {"item": "surname", "items": {"city": "Boston"}, "turns": [], "heard": {}, "refused": []}
TASK["declined"] = [{"city": "Denver", "surname": "Henderson"}]


@pytest.mark.parametrize(
    ("typed", "task", "names"),
    [
        ("hend", {}, ["Henderson", "Hendricks"]),
        ("hend", {"heard": {"Hendricks": 0.2}}, ["Hendricks", "Henderson"]),
        ("hend", {"refused": ["Henderson"]}, ["Hendricks", "Henderson"]),
        ("hend", {"declined": [{"surname": "Henderson"}]}, ["Hendricks", "Henderson"]),
        ("hen", {"heard": {"Hendricks": 0.2, "Henley": 0.8}}, ["Hen", "Hendricks", "Henderson"]),
        ("hendrix", {}, ["Hendricks"]),
        ("henl", {}, ["Hen", "Henley"]),  # A slip from one that fits; then one from elsewhere.
        ("henshaw", {"heard": {"Henshaw": 1}}, []),
        ("sup", {"items": {}, "choices": ["Sales", "Support"]}, ["Support"]),
    ],
)
def test_the_typing_the_audio_and_the_settled_items_all_count(load, db, typed, task, names):
    load(LISTINGS)
    fields = {"city": "boston", "surname": typed, "first_name": "Bill"}
    with Directory(db) as directory:
        found = suggest(directory, TASK | task, "surname", fields)
    assert [suggestion.name for suggestion in found] == names
