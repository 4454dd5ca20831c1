"""Runs in the container: one small matrix product on each GPU."""

import os
import sys

import torch

expected, found = int(os.environ["METAX_EXPECTED_GPUS"]), torch.cuda.device_count()
if not torch.cuda.is_available() or found < expected:
    sys.exit(f"torch {torch.__version__} can use {found if torch.cuda.is_available() else 0} of {expected} GPUs")
for index in range(found):
    print(f"testing GPU {index}")
    matrix = torch.ones(64, 64, device=f"cuda:{index}")
    total = (matrix @ matrix).sum().item()
    if total != 64**3:
        sys.exit(f"GPU {index} computed {total} instead of {64**3}")
