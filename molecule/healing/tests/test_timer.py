import shutil

from lab.waiting import wait_for
from tests.support import stages, timers
from tests.support.fleet import ROOT, paste
from tests.support.jobs import kill_rank, trainers, wait_for_checkpoint


def test_the_timers_command_starts_a_job_and_heals_it(converged, tmp_path):
    with stages.at_risk("h3"):
        arguments = timers.fired("h3", "metax-supervise@qwen-sft", times=2)

    shutil.copytree(ROOT / "molecule/healing/inventory", tmp_path / "inventory")
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/qwen-sft.hosts").write_text("h1\nh2\n")
    (tmp_path / "jobs/qwen-sft.yml").write_text("swift_train_spares: [h3]\nswift_train_args: {max_steps: 9000}\n")
    step = timers.command(tmp_path, arguments)
    assert paste(step).states == {"h1": "ok", "h2": "ok"}
    wait_for_checkpoint("h1", "qwen-sft", 10)
    kill_rank("h2")
    wait_for("the end of the ranks", lambda: not trainers("h1") + trainers("h2"), 60)
    healed = paste(step)
    assert (healed.code, "attempt 2 starts on h1, h2" in healed.output, bool(trainers("h2"))) == (0, True, True)
