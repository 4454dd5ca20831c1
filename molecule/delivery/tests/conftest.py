import pytest

from tests.support import fleet


@pytest.fixture(scope="module")
def ca(scenario_lab, tmp_path_factory):
    path = tmp_path_factory.mktemp("ca") / "ca.pem"
    path.write_bytes(fleet.from_mirror("ca.pem"))
    return {"swift_image_ca_file": str(path)}


@pytest.fixture(scope="module")
def play(ca):
    return lambda name, *args, **variables: fleet.play(name, *args, **ca | variables)
