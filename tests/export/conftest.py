"""Exports programs with the built command. LOCKSTEP_BUILD names the build, as for ./dev."""

import functools

import pytest
from exporting import Export


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Exports a file once, however many tests ask."""

    @functools.cache
    def export(source, *options):
        return Export(source, tmp_path_factory.mktemp("export"), *options)

    return export
