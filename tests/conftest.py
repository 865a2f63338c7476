import os

import pytest

from support import ROOT, texture_set, write_folder


@pytest.fixture(scope="session")
def textures():
    """Sixty small pictures of three classes, and their labels."""
    return texture_set(20)


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "pictures", *texture_set(8))


@pytest.fixture(scope="session")
def data_dir():
    path = (ROOT / os.environ.get("PATCHFOREST_DATA", "../shared/data")).resolve()
    if not (path / "scene15").is_dir():
        pytest.skip("needs the research datasets: set PATCHFOREST_DATA to their folder")
    return path
