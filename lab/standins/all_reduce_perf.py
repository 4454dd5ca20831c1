#!/usr/bin/python3
"""The stand-in for MetaX's all_reduce_perf. Its table has the columns of a public log, and its figures are made up."""

import sys
from pathlib import Path

UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


def table(options: dict[str, str], wrong: int = 0) -> str:
    size, last = (int(options[key][:-1]) * UNITS[options[key][-1]] for key in ("-b", "-e"))
    lines = ["#  ┌ out-of-place ┐  ┌ in-place ┐", "# size count type redop root" + " time algbw busbw #wrong" * 2]
    while size <= last:
        microseconds = 20 + size / 36000
        speed = size / microseconds / 1000
        half = f" {microseconds:9.2f} {speed:7.2f} {speed * 1.75:7.2f} {wrong:6}"
        lines.append(f"{size:12} {size // 2:13} {options['-d']:>9}     sum      -1{half}{half}")
        size *= int(options["-f"])
    return "\n".join(
        [*lines, f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}", "# Avg bus bandwidth : 1"]
    )


if __name__ == "__main__":
    faults = Path("/dev/shm/lab-faults")
    is_wrong = faults.exists() and "perf-wrong" in faults.read_text().split()
    print(table(dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True)), is_wrong))
    sys.exit(is_wrong)
