BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH):/usr/sbin:/sbin
SCENARIOS ?= default failures rollout training
SLOW := upgrade delivery matrix driver hosts suites versions stranger tutorial healing monitor chat accept assets offline swift vm
# Molecule finds its shared settings by itself only in a git checkout.
MOLECULE := molecule --base-config .config/molecule/config.yml test --no-command-borders

# There is one lab, so the targets that a person names run in turn.
ifeq ($(MAKELEVEL),0)
.NOTPARALLEL:
endif
.PHONY: help setup demo test test-full checks lint unit contract browser pypi molecule bench chaos lab-tools lab-up lab-down dist sanity docs locks clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

setup: .venv/runtime.done ## Create .venv with Ansible and the collections

demo: lab-up ## Start the lab and run site.yml on it
	ansible-playbook -i inventories/lab site.yml </dev/null
	@cat lab/next-steps.txt

test: export LAB_PLAYBOOKS_RUN := $(CURDIR)/.ansible/playbooks-run
test: export PYTEST_ADDOPTS := -m 'not full'
test: checks ## Lint, types, contract tests, and the quicker unit and Molecule tests
	@mkdir -p .ansible; : >$(LAB_PLAYBOOKS_RUN)
	$(MAKE) molecule SCENARIOS="default rollout training"
	python -m tests.support.playbooks_run

test-full: sanity checks browser pypi ## Everything, the slow scenarios too
	$(MAKE) molecule SCENARIOS="default failures rollout training $(SLOW)"

# Side by side, since on a new machine the contract tests wait minutes for the lab's images.
checks: lab-tools .venv/dev.done
	@echo "Running lint, unit and contract. Each prints its output when it ends."
	@$(MAKE) --jobs=3 --output-sync lint unit contract || { python -m lab down; exit 1; }

lint: .venv/dev.done ## ruff, mypy, ansible-lint and antsibull-docs
	ruff check .
	ruff format --check .
	mypy
	ansible-lint </dev/null
	antsibull-docs lint-collection-docs --plugin-docs . </dev/null

unit: .venv/dev.done ## The unit tests
	@scripts/fetch-promtool.sh || echo "promtool could not be fetched; its test will be skipped."
	pytest tests/unit

contract: lab-tools .venv/dev.done ## The same tests on each stand-in and on the real program; the lab's engine stays running
	python -m lab engine
	pytest tests/contract

browser: .venv/dev.done ## The page of an acceptance in a real browser; needs chromium
	pytest tests/browser

pypi: .venv/dev.done ## Install each lock from the real PyPI, import its packages and train on the CPU
	pytest tests/pypi

molecule: lab-tools .venv/dev.done ## The scenarios named in SCENARIOS; replaces a running lab
	@trap 'python -m lab down' EXIT; for name in $(SCENARIOS); do $(MOLECULE) -s $$name </dev/null || exit; done

bench: lab-tools .venv/dev.done ## Measure each kind of work beside its baseline; replaces a running lab
	@trap 'python -m lab down' EXIT; python -m tests.bench </dev/null

chaos: lab-tools .venv/dev.done ## Random faults in memory and on the lab, from SEED if it is set; replaces a running lab
	@trap 'python -m lab down' EXIT; python -m tests.chaos $(if $(SEED),--seed $(SEED)) </dev/null

lab-tools:
	@scripts/install-lab-tools.sh

lab-up: lab-tools setup ## Start bare nodes behind inventories/lab
	python -m lab up </dev/null

lab-down: setup ## Remove the lab's nodes, network, images and engine
	python -m lab down

dist: setup ## Build the collection into dist/
	rm -f dist/gpufleet-metax-*.tar.gz
	ansible-galaxy collection build --force --output-path dist </dev/null

sanity: dist ## ansible-test sanity, on the built collection
	scripts/sanity.sh </dev/null

docs: setup ## Write the variables' docs and defaults from the argument specs, and the findings' alerts
	python -m scripts.variables

locks: .venv/dev.done ## Write the locks of the newest revision of the recipes from PyPI
	python -m scripts.locks

clean: lab-down ## Also remove the lab's cache, .venv and dist/
	python -m lab clear-cache
	rm -rf .venv .ansible dist

.venv/runtime.done: requirements.txt scripts/create-venv.sh
	scripts/create-venv.sh
	touch $@

.venv/dev.done: requirements-dev.txt .venv/runtime.done
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
