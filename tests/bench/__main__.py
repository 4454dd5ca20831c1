"""make bench: prints the table of docs/performance.md. Arguments name the parts to run, such as `healing`."""

import sys

from tests.bench import assets, healing, long_logs, monitor, on_the_lab, synthetic

print("| Work | Median | Reference | Ratio | Target | |\n|---|---|---|---|---|---|")
for part in (synthetic, long_logs, on_the_lab, assets, healing, monitor):
    for row in part.rows() if not sys.argv[1:] or part.__name__.rpartition(".")[2] in sys.argv[1:] else ():
        print(row, flush=True)
