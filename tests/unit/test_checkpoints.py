"""Which checkpoint is whole, and how it is resumed."""

import json
import shutil

import pytest

from lab.standins.swift import arguments, checkpoints, ranks
from plugins.module_utils._run._reading import read
from tests.support.runs import save, standin, write_run

# The program, its arguments, and the file that makes a checkpoint whole.
BACK_ENDS = [
    ("swift", "--tuner_type full", "trainer_state.json"),
    ("swift", "", "trainer_state.json"),
    ("swift", "--save_only_model true", "trainer_state.json"),
    *(("swift", f"--deepspeed zero{stage}", "trainer_state.json") for stage in range(4)),
    ("swift", "--fsdp fsdp2", "trainer_state.json"),
    ("megatron", "", checkpoints.TRACKER),
    ("megatron", "--tuner_type lora", checkpoints.TRACKER),
    ("megatron", "--no_save_optim true", "model.safetensors"),
    ("megatron", "--no_save_optim true --tuner_type lora", "adapter_model.safetensors"),
    ("megatron", "--no_save_optim true --save_safetensors false", checkpoints.TRACKER),
]


@pytest.fixture
def files_of(monkeypatch, tmp_path):
    """In the order in which four ranks write them."""
    monkeypatch.setattr(ranks, "WORLD", 4)
    monkeypatch.setattr(ranks, "LOCAL", range(4))

    def files_of(program, words, **settings):
        args = arguments.parse(program, "sft", words.split())
        vars(args).update(settings)
        write_run(tmp_path, **vars(args))
        files = checkpoints.of_megatron(args, 30) if args.megatron else checkpoints.of_trainer(args, 30, [])
        return dict(filter(None, files))

    return files_of


def write(folder, files):
    for name, content in files.items():
        (folder / "checkpoint-30" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "checkpoint-30" / name).write_bytes(content)
    return read(folder)


@pytest.mark.parametrize(("program", "words", "last"), BACK_ENDS)
def test_a_save_that_is_cut_anywhere_leaves_the_checkpoint_before(tmp_path, files_of, program, words, last):
    files = files_of(program, words)
    save(tmp_path, 4)
    for name in list(files)[: list(files).index(last)]:
        assert write(tmp_path, {name: files[name]}).checkpoint_step == 4, name
    torn = [b""] + [files[last][:-3]] * (last != checkpoints.TRACKER)
    assert {write(tmp_path, {last: content}).checkpoint_step for content in torn} == {4}
    run = write(tmp_path, files)
    assert (run.checkpoint_step, run.incomplete) == (30, [])
    assert run.weights_only == ("holds weights only" in run.reason) == ("_save_optim" in words or "only" in words)


@pytest.mark.parametrize(
    ("program", "words", "absent", "said"),
    [
        ("swift", "", "optimizer.pt", "lacks the optimizer's state"),
        ("swift", "", "safetensors", "lacks the weights"),
        ("swift", "--deepspeed zero2", "rank_3", "has 3 of 4 optimizer shards"),
        ("swift", "--deepspeed zero1", "optim_states", "has 0 of 4 optimizer shards"),
        ("swift", "--deepspeed zero2", "latest", "lacks latest"),
        ("swift", "--deepspeed zero0", "model_states", "lacks DeepSpeed's model states"),
        ("swift", "--deepspeed zero3", "rank_2_mp_rank_00_model", "has 3 of 4 model shards"),
        ("swift", "--fsdp fsdp2", "optimizer_0/.metadata", "lacks optimizer_0/.metadata"),
        ("swift", "--fsdp fsdp2", "fsdp_0/__3", "lacks pytorch_model_fsdp_0/__3_0.distcp"),
        ("megatron", "", "metadata.json", "lacks iter_0000030/metadata.json"),
        ("megatron", "", "__2", "lacks iter_0000030/__2_0.distcp"),
        ("megatron", "--no_save_optim true --tuner_type lora", "adapter", "lacks the adapter"),
    ],
)
def test_a_file_that_is_on_another_node_or_never_came(tmp_path, files_of, program, words, absent, said):
    run = write(tmp_path, {name: content for name, content in files_of(program, words).items() if absent not in name})
    assert (run.checkpoint, run.incomplete) == (None, [f"checkpoint-30 {said}"])


def test_deepspeeds_stage_is_read_from_its_configuration(tmp_path, files_of):
    files = files_of("swift", "--deepspeed zero0") | {
        "args.json": b'{"deepspeed": {"zero_optimization": {"stage": 2}}}'
    }
    assert write(tmp_path, files).incomplete == ["checkpoint-30 has 0 of 4 optimizer shards"]


@pytest.mark.parametrize(
    ("shards", "indexed", "whole"),
    [
        (["00001-of-00002", "00002-of-00002"], ["00001-of-00002", "00002-of-00002"], True),
        (["00001-of-00002"], [], False),
        (["00001-of-?????", "00002-of-?????"], [], False),
        (["00001-of-00001"], ["00002-of-00002"], False),
    ],
)
def test_weights_in_shards(tmp_path, files_of, shards, indexed, whole):
    files = files_of("megatron", "--no_save_optim true")
    files |= dict.fromkeys((f"model-{shard}.safetensors" for shard in shards), files.pop("model.safetensors"))
    index = {"weight_map": {shard: f"model-{shard}.safetensors" for shard in indexed}}
    files |= {"model.safetensors.index.json": json.dumps(index).encode()} if indexed else {}
    assert bool(write(tmp_path, files).checkpoint) is whole


def test_fsdp_with_a_full_state(tmp_path):
    (save(tmp_path, 30) / "optimizer.pt").rename(tmp_path / "checkpoint-30/optimizer.bin")
    assert write(tmp_path, {"pytorch_model_fsdp.bin": b"x"}).checkpoint_step == 30


def test_a_long_history_in_the_trainers_state(tmp_path):
    save(tmp_path, 30)
    state = json.dumps({"log_history": [{"step": number} for number in range(99_000)]}, indent=2).encode()
    cut = state[: state.index(b"}", 3_000_000) + 1]
    assert [write(tmp_path, {"trainer_state.json": text}).checkpoint_step for text in (cut, state)] == [None, 30]


def test_the_newest_goes_by_number_and_other_folders_are_none(tmp_path):
    for number in (9, 100):
        save(tmp_path, number)
    for name in ("checkpoint-200-merged", "checkpoint-best", "tmp-checkpoint-300"):
        shutil.copytree(tmp_path / "checkpoint-9", tmp_path / name)
    assert read(tmp_path).checkpoint == str(tmp_path / "checkpoint-100")


def test_ppo_cannot_be_resumed(tmp_path):
    save(write_run(tmp_path, rlhf_type="ppo"), 3)
    assert read(tmp_path).incomplete == ["checkpoint-3 is of PPO, which ms-swift cannot resume"]


@pytest.mark.parametrize(
    ("program", "words", "settings", "wanted", "dropped"),
    [
        ("megatron", "", {}, "mcore_model DIR", "no_load_optim"),
        ("megatron", "", {"no_save_rng": True}, "mcore_model DIR no_load_rng true", "no_load_optim"),
        ("megatron", "--tuner_type lora", {}, "mcore_adapter DIR", "no_load_optim"),
        ("megatron", "--no_save_optim true", {}, "model DIR", "mcore_model"),
        ("megatron", "--no_save_optim true --tuner_type lora", {}, "adapters DIR", "mcore_adapter"),
        ("megatron", "--no_save_optim 1 --save_safetensors 0", {}, "mcore_model DIR no_load_optim true", "no_load_rng"),
        ("megatron", "--no_save_optim 1 --model /m", {"rlhf_type": "dpo"}, "model DIR ref_model /m", "mcore_model"),
        ("swift", "--save_only_model 1", {}, "resume_from_checkpoint DIR resume_only_model true", "ignore_data_skip"),
        ("swift", "", {}, "resume_from_checkpoint DIR", "resume_only_model"),
    ],
)
def test_the_flags_that_resume(tmp_path, files_of, program, words, settings, wanted, dropped):
    run = write(tmp_path, files_of(program, words, **settings))
    pairs = (wanted + " finetune false" * (program == "megatron")).replace("DIR", run.checkpoint).split()
    assert {name: value for name, value in run.resume_args.items() if value} == dict(
        zip(*[iter(pairs)] * 2, strict=True)
    )
    assert run.resume_args[dropped] is None


@pytest.mark.parametrize(("program", "words", "_last"), BACK_ENDS)
def test_a_run_that_was_killed_in_a_save_goes_on_from_the_one_before(tmp_path, program, words, _last):
    job = [program, "sft", *words.split(), "--output_dir", tmp_path, "--max_steps", 23]
    code, _output = standin(*job, "--lab_failing_rank=0", "--lab_fault=save", "--lab_fault_step=20", NPROC_PER_NODE="2")
    cut = read(tmp_path, code)
    assert (cut.verdict, cut.checkpoint_step) == ("failed", 10)
    code, _output = standin(*job, *(f"--{name}={value}" for name, value in cut.resume_args.items() if value))
    assert (read(tmp_path, code).verdict, (tmp_path / "logging.jsonl").read_text().count('"1/23"')) == ("succeeded", 1)
