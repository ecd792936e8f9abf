import os
import uuid

import pytest
from sqlalchemy import create_engine, make_url

from idas import Directory, import_files
from idas.directory.imports import ImportOptions


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path, missing):
    if request.param == "sqlite":
        yield tmp_path / "directory.db"
        return
    if not (server := os.environ.get("IDAS_TEST_POSTGRES")):
        missing("needs IDAS_TEST_POSTGRES, the URL of a server on which databases may be created")
    name, engine = f"idas_{uuid.uuid4().hex}", create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def load(db, write):
    def load(text, language="en", name="listings.csv", **options):
        return import_files([write(text, name)], db, language, ImportOptions(**options))

    return load


@pytest.fixture
def find(db):
    def find(column="phone", **query):
        with Directory(db) as directory:
            return [getattr(listing, column) for listing in directory.lookup(**query)]

    return find
