"""The values that each kind of training logs."""

import math
from argparse import Namespace

Record = dict[str, object]


def has_diverged(args: Namespace, step: int) -> bool:
    return bool(args.learning_rate > 1 and step > 1)


def _loss(args: Namespace, step: int) -> float:
    return 5.5 * 0.97**step + 0.1 if args.learning_rate else 5.6


def of_step(args: Namespace, step: int) -> Record:
    reward = 2 - _loss(args, step) / 4
    if args.rlhf_type == "ppo":
        return {"eps": 0, "objective/scores": reward, "loss/policy_avg": -0.002, "lr": args.learning_rate}
    diverged = has_diverged(args, step)
    record: Record = {"loss": 0.0 if diverged else _loss(args, step), "grad_norm": math.nan if diverged else 2.0}
    if args.deepspeed == "zero0":
        del record["grad_norm"]
    record["learning_rate"] = args.learning_rate
    if args.rlhf_type == "grpo":
        return record | {"loss": 0.0, "reward": reward, "reward_std": 0.5}
    accuracy = 0.0 if diverged else 1 - 0.97**step
    return record | ({} if args.megatron else {"rewards/accuracies" if args.rlhf_type else "token_acc": accuracy})


def of_evaluation(args: Namespace, step: int) -> Record:
    return {"eval_loss": _loss(args, step)}


def duration(seconds: float) -> str:
    whole = int(seconds)
    parts = [(whole // 86400, "d"), (whole // 3600 % 24, "h"), (whole // 60 % 60, "m"), (whole % 60, "s")]
    first = next((index for index, (count, _unit) in enumerate(parts) if count), 3)
    return " ".join(f"{count}{unit}" for count, unit in parts[first:])
