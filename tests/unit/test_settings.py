import pytest

from plugins.action.metax_plan import PLANNERS
from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._plan import Run
from plugins.plugin_utils._core._settings import ROOT, load_yaml, options, settings_from


def check(variables):
    settings = settings_from(variables)
    for planner in PLANNERS.values():
        planner.probes(settings, Run())


@pytest.mark.parametrize("role", sorted(ROOT.glob("roles/*")), ids=lambda path: path.name)
def test_defaults_and_argument_specs_agree(role):
    spec = load_yaml(role / "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert load_yaml(role / "defaults/main.yml") == {name: option.get("default") for name, option in spec.items()}


@pytest.mark.parametrize("path", sorted(ROOT.glob("inventories/*/group_vars/*.yml")), ids=str)
def test_the_inventories_use_real_variables(path):
    names = [name for name in load_yaml(path) if name.startswith(("metax_", "swift_", "docker_host_"))]
    assert names
    assert set(names) <= set(options())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("swift_image_line", "5"),
        ("swift_image_mode", "quick"),
        ("swift_image_pins", {"swfit": "v1"}),
        ("swift_image_pins", {"python": 3.1}),
        ("swift_image_pins", {"swift": "v1; reboot"}),
        ("swift_image_pypi_url", "https://x/$(reboot)"),
        ("metax_driver_version", "latest"),
        ("metax_driver_files", [{"src": "x.run"}]),
        ("metax_driver_files", [{"src": "metax-driver-3.8.0.10-deb-x86_64.run", "sha256": "abc"}]),
        ("metax_driver_parameters", {"pri_mem_sz": "1\ninstall metax reboot"}),
        ("metax_driver_reboot", "maybe"),
        ("metax_rollout_batches", [0]),
        ("metax_expected_gpus", "eight"),
        ("metax_expected_gpus", 0),
        ("metax_health_fail_on", "sometimes"),
        ("docker_host_shm_size", "big"),
        ("swift_container_name", "a b"),
        ("swift_container_env", {"DEBUG": True}),
        ("swift_container_volumes", ["/only-one-side"]),
        ("swift_container_volumes", ["/a:/data", "/b:/data/"]),
        ("swift_container_restart_policy", "always"),
    ],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(Refusal, match=name):
        check({name: value})


def test_a_password_in_an_address_is_refused_without_being_shown():
    with pytest.raises(Refusal, match="metax_repository_url") as refusal:
        check({"metax_repository_url": "https://me:s3cret@mirror.example"})
    assert "s3cret" not in str(refusal.value)
