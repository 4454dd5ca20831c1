"""site.yml refuses a bad setting before it contacts the node."""

from tests.support.fleet import run

CAUSES = {
    "wrong-line": ["swift_image_line cannot be '4.3'", "Choose one of"],
    "wrong-mode": ["swift_image_mode cannot be 'quick'", "fast, full"],
}


def test_each_row_names_the_setting_and_the_remedy(tmp_path):
    ssh, hosts = tmp_path / "ssh", tmp_path / "hosts.ini"
    # Ansible asks for ssh's version or help by itself; only a command has the host's name.
    ssh.write_text(f'#!/bin/sh\ncase "$*" in *wrong-*) touch {tmp_path}/contacted;; esac\nexit 255\n')
    ssh.chmod(0o755)
    hosts.write_text("[metax_gpu]\nwrong-line swift_image_line=4.3\nwrong-mode swift_image_mode=quick\n")
    outcome = run(inventory=hosts, ansible_ssh_executable=str(ssh))
    assert (outcome.code, outcome.states) == (2, dict.fromkeys(CAUSES, "failed"))
    assert [words for name in CAUSES for words in CAUSES[name] if words not in outcome.rows[name].text] == []
    assert not (tmp_path / "contacted").exists()
