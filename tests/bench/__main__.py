"""make bench: prints the table of docs/performance.md."""

from itertools import chain

from tests.bench import long_logs, on_the_lab, synthetic

print("| Work | Median | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|")
for row in chain(synthetic.rows(), long_logs.rows(), on_the_lab.rows()):
    print(row, flush=True)
