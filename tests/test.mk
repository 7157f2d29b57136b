# Running the tests, and measuring them: sanitizers, coverage, mutants, fuzzers and benchmarks.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
UNIT_SUPPORT := $(BUILD)/libsupport.a
TEST_ENV = MISHAP_BUILD=$(abspath $(BUILD)) MISHAP_TOOLS=$(TOOLS)
PYTEST = $(TEST_ENV) $(PYTHON) -B -m pytest tests -q -n auto --dist loadgroup $(PYTEST_ARGS)
SCRIPT = $(TEST_ENV) PYTHONPATH=$(CURDIR)/tests $(PYTHON) -B

$(UNIT_SUPPORT): $(call objects,$(wildcard tests/support/*.c))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) $(call pkg_libs,cmocka libcurl) -o $@

$(filter $(BUILD)/tests/retry/%,$(UNIT_TESTS)): $(RETRY_STATIC)
$(BUILD)/tests/retry/test_retry_container: $(call objects,harness/worker/container.c) $(RETRY_OBJECTS)
$(BUILD)/obj/tests/scenario/test_scenario_schema.o: docs/scenario.schema.json docs/scenarios.md \
	docs/lambda.md

$(UNIT_TESTS:%=%.run): %.run: %
	$(TEST_ENV) $< > $<.log 2>&1 || { cat $<.log; exit 1; }
	sed -n 's/^\[  PASSED  \].*/& $(*F)/p' $<.log

.PHONY: test test-all test-extra unit-programs unit-tests tools
unit-programs: $(UNIT_TESTS)
unit-tests: $(UNIT_TESTS:%=%.run)

test: setup ## Install what is missing, build, and run the tests that need only Debian's packages
	@$(SET_UP) test
	@$(MAKE) -s $(PARALLEL) test-programs unit-programs
	@$(MAKE) -s $(PARALLEL) --output-sync unit-tests
	$(PYTEST) -m 'not extra'

test-all: tools ## Also run the tests that need npm, and conda-forge through micromamba
	@$(MAKE) -s $(PARALLEL) test-programs extra-programs unit-programs
	@$(MAKE) -s $(PARALLEL) --output-sync unit-tests
	$(PYTEST)

test-extra: tools
	@$(MAKE) -s $(PARALLEL) test-programs extra-programs
	$(PYTEST) -m extra

DEBIAN_ROOT := $(TOOLS)/bare-debian

.PHONY: test-bundle
test-bundle: setup $(DEBIAN_ROOT) ## Test the bundle in a bare Debian too (DEBIAN_ROOT)
	@$(SET_UP) test
	@$(MAKE) -s $(PARALLEL) bundle-programs
	MISHAP_DEBIAN_ROOT=$(DEBIAN_ROOT) $(TEST_ENV) $(PYTHON) -B -m pytest -q $(PYTEST_ARGS) \
		tests/packaging/test_bundle.py tests/packaging/bundle_in_debian.py

# The essential packages, and those of the Python example.
$(TOOLS)/bare-debian:
	$(UNPACK_ROOT) $$(dpkg --print-architecture) $@.part python3-boto3 python3-pymysql \
		python3-sqlalchemy $$(dpkg-query -W -f '$${Essential} $${Package}\n' | sed -n 's/^yes //p')
	mv $@.part $@

CONDA_TOOLS := $(addprefix $(TOOLS)/,mysql/bin/mysqld python/bin/moto_server celery/bin/celery \
	dotnet/lib/dotnet/dotnet firefox/bin/geckodriver)

tools: setup
	@$(SET_UP) test extra
	@$(MAKE) -s $(CONDA_TOOLS)

# Oracle's server and client library; current boto3 and drivers; moto, the benchmarks' peer.
$(TOOLS)/mysql/bin/mysqld: CONDA := mysql-server mysql-client mysql-devel
$(TOOLS)/python/bin/moto_server: CONDA := python=3.12 boto3 moto flask flask-cors pymysql \
	sqlalchemy pytest cryptography
$(TOOLS)/celery/bin/celery: CONDA := python=3.12 celery pycurl boto3 django pymysql redis-py \
	redis-server
$(TOOLS)/dotnet/lib/dotnet/dotnet: CONDA := dotnet-sdk dotnet-aspnetcore
$(TOOLS)/firefox/bin/geckodriver: CONDA := geckodriver
$(CONDA_TOOLS): PREFIX_OF_TOOL = $(TOOLS)/$(firstword $(subst /, ,$(@:$(TOOLS)/%=%)))
$(CONDA_TOOLS):
	@command -v micromamba >/dev/null || \
		{ echo 'This needs micromamba on PATH, to install: $(CONDA)' >&2; exit 3; }
	@echo 'Installing from conda-forge into $(PREFIX_OF_TOOL): $(CONDA)'
	micromamba create -y -q -p $(PREFIX_OF_TOOL) --override-channels -c conda-forge $(CONDA)

.PHONY: sanitize
SANITIZER_LOGS := $(abspath $(BUILD))/sanitize/logs

# Reports go to files, because a job's or a worker's exit status would not reach a test.
sanitize: ## Run the tests under AddressSanitizer and UndefinedBehaviorSanitizer
	rm -rf $(SANITIZER_LOGS) && mkdir -p $(SANITIZER_LOGS) && chmod 777 $(SANITIZER_LOGS)
	G_SLICE=always-malloc ASAN_OPTIONS=log_path=$(SANITIZER_LOGS)/asan \
		UBSAN_OPTIONS=log_path=$(SANITIZER_LOGS)/ubsan:print_stacktrace=1 \
		$(MAKE) test BUILD=$(BUILD)/sanitize \
		CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
	@! grep -r '' $(SANITIZER_LOGS)

.PHONY: coverage
COVERAGE := $(BUILD)/coverage
MIN_LINE_COVERAGE := 90
LCOV := lcov --quiet --rc lcov_branch_coverage=1

coverage: ## Line and branch coverage, as HTML: of the retry library, then of the project
	@$(SET_UP) build test coverage
	@$(MAKE) coverage-retry
	$(MAKE) test BUILD=$(COVERAGE) CFLAGS='-O0 -g --coverage'
	$(LCOV) --capture --directory $(COVERAGE)/obj --base-directory . --no-external \
		--exclude '*/tests/*' --output-file $(COVERAGE)/project.info
	genhtml --quiet --branch-coverage --title mishap $(COVERAGE)/project.info \
		--output-directory $(COVERAGE)/project
	@echo 'The report is $(COVERAGE)/project/index.html'
	@lcov --rc lcov_branch_coverage=1 --summary $(COVERAGE)/project.info \
		--fail-under-lines $(MIN_LINE_COVERAGE)

# Two measures of how well the retry library and the reference worker are tested.

BUNDLED_SCENARIOS := $(addprefix scenarios/,database requeue redrive strategies lambda)

.PHONY: mutants coverage-retry
mutants: $(BUILD)/tests/check/test_verdicts.run $(BUILD)/tests/check/test_judge_properties.run
mutants: $(BUILD)/mishap $(BUILD)/mishap-worker $(BUILD)/retry-statements ## Check that the tests catch one-line faults (MUTANTS)
	@$(PYTHON) -B tests/mutants/run.py --build $(BUILD) \
		--compile "$(CC) $(subst ",\",$(SOURCE_FLAGS)) $(CFLAGS) -w" \
		--link '$(LINK)' --libraries '$(RETRY_LIBS)' \
		--unit-libraries '$(UNIT_SUPPORT) $(LIBRARY) $(LIBS) $(call pkg_libs,cmocka libcurl)' $(MUTANTS)

RETRY_COVERAGE := $(BUILD)/coverage-retry
RETRY_LINES_MIN ?= 95

# mishap runs the worker that stands beside it, so a copy of it is put beside the instrumented one.
coverage-retry: $(BUILD)/mishap ## Report the retry library's coverage under the scenarios alone
	$(MAKE) BUILD=$(RETRY_COVERAGE) CFLAGS='-O0 -g --coverage -fprofile-update=atomic' \
		$(RETRY_COVERAGE)/mishap-worker
	cp $(BUILD)/mishap $(RETRY_COVERAGE)/mishap
	lcov -q --zerocounters -d $(RETRY_COVERAGE)
	$(RETRY_COVERAGE)/mishap run $(BUNDLED_SCENARIOS)
	lcov -q --rc lcov_branch_coverage=1 --capture -d $(RETRY_COVERAGE)/obj/harness/retry \
		--include '$(CURDIR)/harness/retry/*' -o $(RETRY_COVERAGE)/retry.info
	genhtml -q --branch-coverage $(RETRY_COVERAGE)/retry.info -o $(RETRY_COVERAGE)/html
	@echo "The report is $(RETRY_COVERAGE)/html/index.html; it needs $(RETRY_LINES_MIN)% of lines."
	lcov --rc lcov_branch_coverage=1 --summary $(RETRY_COVERAGE)/retry.info \
		--fail-under-lines $(RETRY_LINES_MIN)

# libFuzzer, under ASan and UBSan, on each parser that mishap has of its own.

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_BUILD := $(BUILD)/fuzz

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(LIBRARY)
	$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

$(BUILD)/fuzz_retry_body: $(RETRY_STATIC)

.PHONY: fuzz fuzzers
fuzzers: setup
	@$(SET_UP) fuzz
	$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' $(FUZZERS:%=$(FUZZ_BUILD)/fuzz_%) \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

fuzz: $(FUZZERS:%=fuzz-%) ## Fuzz each parser for ten minutes (FUZZERS, FUZZ_SECONDS)

fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	G_SLICE=always-malloc $(FUZZ_BUILD)/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*)

# The load generator and the peer for bench_sqs.py.

$(BUILD)/tests/bench/sqs_%: $(BUILD)/obj/tests/bench/sqs_%.o
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

# Release 0.1.0, from the repository's history, for bench_explore.py.
FIRST_RELEASE := 174a12b

$(BUILD)/first-release/build/mishap:
	mkdir -p $(BUILD)/first-release
	git archive $(FIRST_RELEASE) | tar -x -C $(BUILD)/first-release
	$(MAKE) -C $(BUILD)/first-release BUILD=build all

bench-programs: $(BUILD)/tests/bench/sqs_bare $(BUILD)/tests/bench/sqs_load \
	$(BUILD)/first-release/build/mishap

.PHONY: bench bench-programs
bench: tools ## Measure each figure beside its peer (BENCHES)
	@$(SET_UP) bench
	@$(MAKE) -s $(PARALLEL) test-programs extra-programs bench-programs
	@set -e; for script in $(or $(BENCHES:%=tests/bench/bench_%.py),tests/bench/bench_*.py); do \
		$(SCRIPT) $$script; done

.PHONY: soak
soak: tools ## Repeat runs under CPU load, to show that results do not vary; explore the examples
	@$(MAKE) -s $(PARALLEL) test-programs extra-programs $(BUILD)/tests/supervisor/test_clock_sockets
	@set -e; for script in tests/soak/*.py; do $(SCRIPT) $$script; done
