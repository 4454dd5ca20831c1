from tests.support import playbooks_run


def test_a_playbook_that_no_test_ran_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv(playbooks_run.VARIABLE, str(tmp_path / "log"))
    for path in playbooks_run.PLAYBOOKS.glob("*.yml"):
        if path.stem != "prune":
            playbooks_run.note(path)
    assert playbooks_run.missing(tmp_path / "log") == ["prune"]
