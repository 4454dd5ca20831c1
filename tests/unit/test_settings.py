import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._settings import OPTIONS, ROOT, Variables, choices, convert, load_yaml
from plugins.plugin_utils._core._spelling import misspellings
from plugins.plugin_utils._image._recipe import DATA
from plugins.plugin_utils._survey._planners import planner
from tests.support import plans
from tests.support.reports import converged


def check(variables):
    plans.settings("settings", **variables)


@pytest.mark.parametrize("role", sorted(ROOT.glob("roles/*")), ids=lambda path: path.name)
def test_defaults_and_argument_specs_agree(role):
    spec = load_yaml(role / "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert load_yaml(role / "defaults/main.yml") == {name: option.get("default") for name, option in spec.items()}


@pytest.mark.parametrize("path", sorted(ROOT.glob("inventories/*/group_vars/*.yml")), ids=str)
def test_the_inventories_use_real_variables(path):
    names = [name for name in load_yaml(path) if name.startswith(("metax_", "swift_", "docker_host_"))]
    assert names
    assert set(names) <= set(OPTIONS)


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


def names_read(name, **variables):
    seen = set()
    Variables(lambda key: seen.add(key) or variables.get(key), Variables.of({}).run).read(planner(name).Settings)
    return seen


def test_site_checks_every_variable_that_its_roles_have():
    everything = {"metax_health_level": "active", "swift_image_serve_registry": True, "swift_image_registry": "r:1"}
    everything |= {"metax_monitor_enabled": True}
    login = [{"host": "r:1", "username": "u", "password": "p"}]
    unread = set(OPTIONS) - names_read("settings", **everything, swift_image_credentials=login)
    # Two are folders on the controller, which the step that writes there checks, and one is for status.yml alone.
    # Three are for making a bundle.
    assert {name for name in unread if not name.startswith(("swift_train_", "metax_accept_"))} == {
        "metax_bundle_folder",
        "metax_compare_images",
        *("metax_offline_maker", "metax_offline_systems", "metax_offline_system_image"),
        "swift_image_context_folder",
    }


def test_the_ways_out_read_only_what_they_use():
    assert names_read("hold") == {"metax_operator", "metax_hold_reason"}
    stop = names_read("train", swift_train_name="a", swift_train_action="stop")
    assert stop == {"swift_containers", "swift_container_name", "metax_operator", "metax_lock_timeout"} | {
        f"swift_train_{name}"
        for name in ("name", "action", "wait", "stall_timeout", "stop_timeout", "save_on_request", "save_timeout")
    }
    unrelated = ("swift_image", "docker_host", "metax_driver", "metax_rollout_batches", "metax_health_rules")
    unrelated += tuple(f"swift_container_{name}" for name in ("env", "volumes", "shm_size", "gpus", "command"))
    # The gate must know the agents.
    assert [name for name in names_read("rollback") if name.startswith(unrelated)] == ["metax_driver_agent_containers"]


@pytest.mark.parametrize("name", ["swift_image_line", "docker_host_shm_size", "metax_driver_version"])
def test_status_still_shows_the_node_beside_a_bad_setting(name):
    details = [line for entry in plans.plan("status", converged(), **{name: "?"}).entries for line in entry.details]
    assert details[0].startswith(f"{name} cannot be")
    assert (details[2][:9], details[3]) == ("release: ", "idle")


@pytest.mark.parametrize("name", [name for name in OPTIONS if choices(name)])
def test_a_specs_choices_let_through_what_people_type(name):
    validator = ArgumentSpecValidator({name: {key: OPTIONS[name][key] for key in ("type", "choices")}})
    for word in choices(name):
        for typed in (word, word.capitalize(), word.upper()):
            assert (validator.validate({name: typed}).error_messages, convert(name, typed)) == ([], word)
    assert [validator.validate({name: unset}).error_messages for unset in ("", None)] == [[], []]
    assert validator.validate({name: "other"}).error_messages
    with pytest.raises(Refusal, match=f"Choose one of: {', '.join(choices(name))}.$"):
        convert(name, "other")


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("swift_image_line", 4.4),
        ("swift_image_line", "v4.0"),
        ("swift_image_profile", "vLLM"),
        ("swift_container_restart_policy", False),
        ("metax_driver_reboot", True),
        ("metax_driver_reboot", "no"),
    ],
)
def test_other_spellings_pass_both_checks(name, typed):
    validator = ArgumentSpecValidator({name: {key: OPTIONS[name][key] for key in ("type", "choices")}})
    assert validator.validate({name: typed}).error_messages == []
    check({name: typed})


def test_the_choices_of_an_image_are_those_of_the_recipes():
    profiles = {profile for line in DATA["lines"].values() for profile in line.get("profiles", {})}
    listed = [set(choices(f"swift_image_{name}")) for name in ("line", "mode", "profile")]
    assert listed == [set(DATA["lines"]), set(DATA["modes"]), profiles]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Swift_Container_Env", "swift_container_env"),
        ("METAX_EXPECTED_GPUS", "metax_expected_gpus"),
        ("MetaX_expected_gpu", "metax_expected_gpus"),
        ("swiftContainerEnv", "swift_container_env"),
        ("metax-expected-gpus", "metax_expected_gpus"),
        ("swift_contianer_env", "swift_container_env"),
        ("swfit_image_mode", "swift_image_mode"),
    ],
)
def test_a_name_that_is_nearly_ours_gets_the_right_spelling(typed, meant):
    assert [message.split()[-1] for message in misspellings([typed])] == [f"{meant}?"]


def test_other_peoples_variables_and_our_results_are_left_alone():
    assert list(misspellings(["docker_users", "swift_version", "container_name", "swift_container_result", 7])) == []
