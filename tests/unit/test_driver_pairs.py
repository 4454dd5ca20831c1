"""Which driver goes with which release of MACA."""

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._versions import driver_for, newest_of_release
from tests.support import plans
from tests.support.reports import converged, host

BARE = {"installed": False, "loaded": False, "smi_path": None}


def image_with(maca):
    return f"registry.example.com/swift:1-maca.ai{maca}-torch2.10-py312-ubuntu22.04-amd64"


def first_driver(**variables):
    plan = plans.plan("metax_driver", host(driver=BARE), **variables)
    return plan.arguments["install"].arguments["packages"][-1]["version"]


def container_plan(maca, driver, **variables):
    node = converged() | {"container": None, "driver_release": driver}
    node["images"] = {name: image | {"maca": maca} for name, image in node["images"].items()}
    return plans.plan("swift_container", node, **variables)


@pytest.mark.parametrize(
    ("maca", "driver"),
    [("3.10.1", "3.100.0"), ("3.10.1.7", "3.100.0"), ("3.10.10", "3.10.10"), ("3.10", "3.10"), ("3.8.2", "3.8.2")],
)
def test_only_a_listed_release_has_a_driver_of_another_number(maca, driver):
    assert driver_for(maca) == driver


def test_a_bare_node_gets_the_driver_that_goes_with_the_image_unless_one_is_named():
    assert first_driver(swift_image_ref=image_with("3.10.1.5")) == "3.100.0"
    assert first_driver(swift_image_pins={"base_image": image_with("3.10.1.5")}) == "3.100.0"
    assert first_driver(swift_image_ref=image_with("3.9.0.5")) == "3.9.0"
    assert first_driver(swift_image_ref=image_with("3.10.1.5"), metax_driver_version="3.10.1") == "3.10.1"


def test_the_repository_is_asked_by_numbers():
    assert newest_of_release(["3.10.0.9", "3.100.0.2-1", "3.10.1.4"], "3.100.0") == "3.100.0.2-1"


@pytest.mark.parametrize("driver", ["3.100.0", "3.100.0.2-1"])
def test_the_right_pair_passes_the_strict_comparison(driver):
    assert plans.notes(container_plan("3.10.1", driver, swift_container_strict_driver=True)) == []


@pytest.mark.parametrize("driver", ["3.9.0.14", "3.10.1", None])
def test_a_wrong_pair_names_the_right_driver(driver):
    with pytest.raises(Refusal, match=r"MACA 3\.10\.1, which goes with driver 3\.100\.0, and the driver is"):
        container_plan("3.10.1", driver, swift_container_strict_driver=True)
