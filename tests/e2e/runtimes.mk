# The compiled workers of tests/e2e/runtimes.py.

RUNTIMES := tests/e2e/data/runtimes

$(BUILD)/runtimes/c-worker: $(BUILD)/obj/$(RUNTIMES)/worker.o
	@mkdir -p $(@D)
	$(LINK) $^ $(call pkg_libs,glib-2.0 libcurl) -o $@

$(BUILD)/runtimes/go-worker: $(RUNTIMES)/worker.go
	GO111MODULE=off CGO_ENABLED=0 go build -o $@ $<

$(BUILD)/runtimes/Worker.class: $(RUNTIMES)/Worker.java
	javac -d $(@D) $<

test-programs: $(addprefix $(BUILD)/runtimes/,c-worker go-worker Worker.class)
