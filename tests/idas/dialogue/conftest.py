import asyncio

import pytest

from idas import Directory, ScriptedLine, Service, directory_assistance, import_files

LISTINGS = """city,surname,first_name,company,street,phone,aliases,unlisted
Boston,Henderson,Margaret,,1 Oak Street,617 555 0101,Kowalski,
Boston,Henderson,William,,1 Oak Street,617 555 0102,,
Boston,Henderson,Peter,,1 Oak Street,617 555 0199,,yes
Denver,Anderson,Peter,,2 Elm Street,303 555 0103,,
Denver,Baker,Lori,,3 Elm Street,303 555 0104,,
Denver,Baker,Laurie,,4 Elm Street,303 555 0105,,
Denver,Miller,Susan,,5 Maple Street,303 555 0106,,
Denver,Miller,Susan,,6 Harbor Street,303 555 0107,,
Denver,Ng,Susan,,7 Elm Street,303 555 0108,,
Denver,,,Blue Heron Bakery Inc,8 Elm Street,303 555 0109,,
Denver,,,Star Horoscopes,9 Elm Street,1 900 555 0110,,
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    (path := tmp_path_factory.mktemp("directory") / "listings.csv").write_text(LISTINGS)
    import_files([path], path.with_suffix(".db"), "en")
    with Directory(path.with_suffix(".db")) as opened:
        yield opened


@pytest.fixture
def dial(directory, recognizer):
    """Places a scripted call, and gives its record and its line."""

    def dial(*script, app=directory_assistance, line=None, **service):
        line = line or ScriptedLine(script)
        service = {"directory": directory} | service
        language = service["directory"].language.code
        return asyncio.run(Service(recognizer(language), **service).answer(line, app)), line

    return dial
