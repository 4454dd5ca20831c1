import json

import pytest

from plugins.module_utils._base._redact import redact, redact_json, secrets_in

HARMLESS = {"TOKENIZERS_PARALLELISM": "false", "MAX_NEW_TOKENS": "2048", "KEYBOARD": "us-intl", "USE_AUTH": "True"}
SECRET = ["HF_TOKEN", "MODELSCOPE_API_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "WANDB_API_KEY", "accessToken"]


@pytest.mark.parametrize(("name", "value"), HARMLESS.items())
def test_a_setting_is_no_secret_for_a_part_of_its_name(name, value):
    line = f"{name}={value} and {value}"
    assert redact(line, secrets_in({name: value})) == line


@pytest.mark.parametrize("name", SECRET)
def test_a_secret_goes_wherever_it_stands(name):
    assert redact("sent abc123xyz", secrets_in({name: "abc123xyz"})) == "sent [removed]"
    assert redact(f"{name}=abc123xyz python", []) == f"{name}=[removed] python"


@pytest.mark.parametrize("secret", ["2048", 'a"b\\c', "密码密码"])
def test_json_stays_valid_whatever_the_secret_looks_like(secret):
    document = {"size": 2048, "on": False, "env": [f"TOKEN={secret}"], "said": f"got {secret}"}
    expected = document | {"env": ["TOKEN=[removed]"], "said": "got [removed]"}
    assert json.loads(redact_json(json.dumps(document, indent=2), [secret])) == expected
    lines = redact_json(f"{json.dumps(document)}\n" * 2, [secret]).splitlines()
    assert [json.loads(line) for line in lines] == [expected] * 2
