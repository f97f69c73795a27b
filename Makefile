# make            check the built-in suites' quick profile against the committed baseline
# make setup      only install          make test    the tests         make lint    the linters
# make matrix     the wide run, under every compiler; with COMPILERS=prebuilt none is built from source
# make bench      the speed figures
# make test-long  the slow tests        make release  the cells behind the figures in the docs
# make test-sanitized  the native tests under ASan and UBSan
# make baseline   accept today's results of the quick and ci profiles

PYTHON ?= python3
COMPILERS ?= all
BIN := .venv/bin
AVRLEAK := $(BIN)/avrleak
SUITES := sntrup ntruencrypt corpus
NATIVE := $(shell find analyzer/trace -name '*.[ch]pp')

PACKAGES := avr-libc binutils-avr ca-certificates clang debian-archive-keyring g++ gcc-avr \
	libelf-dev libsimavr-dev llvm patchelf python-apt-common python3-dev python3-venv
TEST_PACKAGES := arduino-builder arduino-core-avr chromium git gpg poppler-utils
LINT_PACKAGES := clang-format clang-tidy
GCC_BUILD_PACKAGES := flex g++ libgmp-dev libmpc-dev libmpfr-dev make patch patchelf xz-utils zlib1g-dev

.PHONY: quick setup ready ready-for-arm ready-to-test packages lint-packages
.PHONY: test test-sanitized test-long lint gate baseline release matrix bench clean
.NOTPARALLEL:

quick: ready
	$(AVRLEAK) check $(SUITES) --profile quick --expect --baseline baselines/builtin.json \
		--out build/report

# It also tries again for a compiler that could not be had before. Downloads leave the processor
# idle, so the libraries get their bytecode meanwhile.
setup: packages .venv/.installed
	$(BIN)/python -m compileall -qq .venv/lib & trap wait EXIT; \
		$(AVRLEAK) compilers install --keep-going prebuilt
	@touch .venv/.compilers

ready: packages .venv/.installed .venv/.compilers

packages:
	@scripts/system-packages $(PACKAGES)

lint-packages:
	@scripts/system-packages $(LINT_PACKAGES)

.venv/.installed: pyproject.toml setup.py $(NATIVE)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev,cluster]'
	$(BIN)/python -m compileall -q analyzer
	@touch $@

.venv/.compilers: compilers/catalogue.toml | .venv/.installed
	@$(MAKE) --no-print-directory setup

ready-for-arm: ready
	$(AVRLEAK) compilers install arm-gcc-12

ready-to-test: ready-for-arm
	@scripts/system-packages $(TEST_PACKAGES)

test: ready-to-test
	$(BIN)/pytest -q -n auto --dist worksteal

test-sanitized: ready
	scripts/test-sanitized

test-long: ready-to-test
	$(AVRLEAK) compilers install arm
	$(BIN)/pytest -q -n auto -m slow
	scripts/test-sanitized all

lint: packages lint-packages .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python scripts/lint_native.py

gate: ready-for-arm
	$(AVRLEAK) check $(SUITES) --profile ci --expect --baseline baselines/builtin.json --out build/gate
	$(AVRLEAK) check sntrup ntruencrypt --cc arm-gcc-12 --mcu xmc1100 --opt O2 --expect \
		--only ees443ep1/ct/decrypt,ees443ep1/product/decrypt,sntrup653/ct/decap

baseline: ready
	$(AVRLEAK) check $(SUITES) --profile quick --expect --write-baseline baselines/builtin.json
	$(AVRLEAK) check $(SUITES) --profile ci --expect --write-baseline baselines/builtin.json

release: ready
	$(AVRLEAK) check sntrup ntruencrypt --profile release --expect --out build/release

matrix: ready
	@scripts/system-packages $(GCC_BUILD_PACKAGES)
	$(AVRLEAK) compilers install --keep-going $(COMPILERS)
	$(AVRLEAK) check $(SUITES) --profile matrix --cc $(COMPILERS) --expect --out build/matrix

bench: ready-for-arm
	$(BIN)/python benchmarks/engines.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/release.py
	$(BIN)/python benchmarks/reports.py

clean:
	rm -rf .venv build avrleak.egg-info analyzer/trace/*.so
