# Tests, linters and coverage.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(BUILD)/libsupport.a
PYTEST = MISHAP_BUILD=$(abspath $(BUILD)) MISHAP_TOOLS=$(TOOLS) $(PYTHON) -B -m pytest

$(UNIT_SUPPORT): $(call objects,$(wildcard tests/unit/support/*.c))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) $(call pkg_libs,cmocka libcurl) -o $@

# Other makefiles add the programs that end-to-end tests run.
.PHONY: test-programs tidy
test-programs: all

# `make tidy FILES=...` lints a few files.
tidy:
	clang-format --dry-run -Werror $(FILES)
	clang-tidy --quiet $(filter %.c,$(FILES)) -- $(SOURCE_FLAGS)
