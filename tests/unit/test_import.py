"""import_container.yml, from a container's description on the node to the inventory that Ansible reads."""

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar, trust_as_template

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._outcome import summary
from tests.support import plans
from tests.support.containers import RELEASED

GPUS = RELEASED["node"]["gpus"]
TOKEN = "hf_" + "x" * 30


@pytest.fixture
def imported(memory, monkeypatch):
    def run(host=(), config=(), **facts):
        def described(box):
            found = inspect(box)
            found["HostConfig"] |= {"NetworkMode": "host", "IpcMode": "host", "UTSMode": "host", **dict(host)}
            found["Config"] |= dict(config)
            return found

        inspect = memory.engine.inspect
        monkeypatch.setattr(memory.engine, "inspect", described)
        memory.engine.create("mine", **facts)
        answer = memory.probe("by_hand", name="mine")
        assert ("s3cret" in str(answer), TOKEN in str(answer), memory.effects) == (False, False, [])
        return summary(plans.plan("import", {"by_hand": answer, "gpus": GPUS}, swift_container_name="mine").entries)

    memory.effects.clear()
    return run


def entry_of(row, **vault):
    loaded = DataLoader().load(trust_as_template(row.facts["inventory"]))
    return Templar(variables=vault).template(loaded)["swift_containers"]["mine"]


def test_secrets_become_variables_and_other_text_stays_text(imported):
    plain = {"ODD": "{{ 7 * 7 }}: $x", "N": "010", "ON": "yes", "CITY": "上海"}
    env = plain | {"DB_PASSWORD": "s3cret", "HUB": TOKEN, "PROXY": "http://me:s3cret@proxy:3128"}
    row = imported(env=[f"{name}={value}" for name, value in env.items()])
    assert "secrets to define: vault_db_password, vault_hub, vault_proxy" in row.details
    vault = {f"vault_{name.lower()}": value for name, value in env.items()}
    assert entry_of(row, **vault)["env"] == env


def test_a_server_keeps_its_command_without_its_key(imported):
    entry = entry_of(imported(command=("vllm", "serve", "--api-key", "s3cret", "--port", "8100")), vault_command="k")
    assert (entry["command"][2:4], entry["ready_url"]) == (["--api-key", "k"], "http://127.0.0.1:8100/health")


def test_gpus_are_known_by_their_devices(imported):
    paths = ["/dev/mxcd", "/dev/fuse", *GPUS["pci"][6]["nodes"]]
    devices = [{"PathOnHost": path, "PathInContainer": path, "CgroupPermissions": "rwm"} for path in paths]
    entry = entry_of(imported({"Devices": devices}))
    assert (entry["gpus"], entry["devices"]) == ([GPUS["pci"][6]["bus_id"]], ["/dev/fuse"])


@pytest.mark.parametrize(
    ("given", "remark"),
    [
        ({"host": {"AutoRemove": True}}, "--rm"),
        ({"host": {"Runtime": "metax"}}, "--runtime metax"),
        ({"host": {"NetworkMode": "container:other"}}, "site.yml will refuse it"),
        ({"policy": "always"}, "--restart always"),
        ({"command": ("python", "train.py")}, "python train.py, which each start would run again"),
    ],
)
def test_what_cannot_be_expressed_is_listed(imported, given, remark):
    assert [line[:13] for line in imported(**given).details if remark in line] == ["not expressed"]


def test_files_outside_the_volumes_are_listed(imported):
    assert "$ docker cp mine:/root/model.bin ." in imported(files={"/root/model.bin": "1"}).details


@pytest.mark.parametrize(("found", "cause"), [(None, "There is no container swift"), ({"ours": True}, "was made by")])
def test_only_a_strangers_container_is_imported(found, cause):
    with pytest.raises(Refusal, match=cause):
        plans.plan("import", {"by_hand": found, "gpus": GPUS})
