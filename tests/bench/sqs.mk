# The load generator and the peer for bench_sqs.py.

$(BUILD)/tests/bench/sqs_%: $(BUILD)/obj/tests/bench/sqs_%.o
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

bench-programs: $(BUILD)/tests/bench/sqs_bare $(BUILD)/tests/bench/sqs_load
