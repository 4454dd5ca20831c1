"""Logs and checkpoints after public reports. They are not part of the project, and are read where they lie."""

import csv
import json

import pytest

from tests.support.modules import CAPTURES, run_module

CASES = CAPTURES.parent / "cases/training"
INDEX = (CASES / "INDEX.tsv").read_text("utf-8").splitlines() if CASES.is_dir() else []
ROWS = {row["file"]: row for row in csv.DictReader(INDEX, delimiter="\t", quoting=csv.QUOTE_NONE)}


def expected(name):
    return next(value for key, value in ROWS[name].items() if key.startswith("expected"))


@pytest.mark.parametrize("name", [name for name in ROWS if name.endswith(".jsonl")])
def test_a_log(tmp_path, name):
    (tmp_path / "logging.jsonl").symlink_to(CASES / name)
    words = ROWS[name]["command"].split()[2:]
    options = {
        flag[2:]: int(value) if value.isdigit() else value for flag, value in zip(*[iter(words)] * 2, strict=True)
    }
    (tmp_path / "args.json").write_text(json.dumps(options))
    verdict, _colon, why = expected(name).partition(": ")
    for given in ({"exit_code": int(ROWS[name]["exit code"])}, {}):
        run = run_module("swift_run_info", path=str(tmp_path), **given)
        assert (run["verdict"], why in run["reason"]) == (why if why == "diverged" else verdict, True)


@pytest.mark.parametrize("name", [name for name in ROWS if name.endswith(".txt")])
def test_a_checkpoint(tmp_path, name):
    for size, path, *content in (line.split("\t") for line in (CASES / name).read_text().splitlines()):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / path).open("w") as file:
            file.write(content[0]) if content else file.truncate(int(size))
    run, weights_only = run_module("swift_run_info", path=str(tmp_path)), expected(name).startswith("weights only")
    assert (bool(run["checkpoint"]), run["weights_only"]) == (expected(name) != "not complete", weights_only)
    if weights_only:
        assert run["resume_args"] == {"model": run["checkpoint"], "mcore_model": None, "finetune": "false"}
