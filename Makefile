# Each target first makes .venv and installs what it needs. They need Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KARYOTYPE := 46,XY,del(5)(q13q33)[6]/45,idem,-7[8]/46,XY[6]
# What banding would miss: a further clone with two copies of one parent's 11q.
UNSEEN := arr 11qx2 hmz[0.15]
JOBS ?= 2
REPLICATES ?= 100

.PHONY: demo test test-optional lint verify reproduce clean

demo: $(VENV)/.with-report
	$(BIN)/partcnv simulate --karyotype '$(KARYOTYPE).$(UNSEEN)' --alleles --out demo/sample --force
	$(BIN)/partcnv call demo/sample --karyotype '$(KARYOTYPE)' --alleles demo/sample/cellsnp \
		--report --out demo/calls --force

test: $(VENV)/.with-test
	$(BIN)/pytest --numprocesses $(JOBS) --dist loadfile --quiet -rs -m 'not optional'

# These also use Chromium and R's SeuratObject and limma, where they are installed.
test-optional: $(VENV)/.with-test-optional
	$(BIN)/pytest --quiet -rs -m optional

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Statistical checks on simulated samples. To choose: make verify ARGS='alleles --seed 1'
verify: $(VENV)/.with-no-extra
	$(BIN)/python -m verification.run --jobs $(JOBS) $(ARGS)

reproduce: $(VENV)/.with-benchmark
	$(BIN)/python benchmarks/reproduce/run.py --jobs $(JOBS) --replicates $(REPLICATES)

clean:
	rm -rf .venv build demo dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-no-extra: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
