# libFuzzer, under ASan and UBSan, on each parser that mishap has of its own.

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_BUILD := $(BUILD)/fuzz

$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(LIBRARY)
	$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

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
