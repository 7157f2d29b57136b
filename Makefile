# `make help` lists the targets. Everything that is built goes under $(BUILD).

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= /usr/bin/python3
MYSQL_PC ?= mysqlclient
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mishap-tools

# Expanded on first use, so that `make run` can install the libraries before they are looked up.
pkg_cflags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $1))
pkg_libs = $(shell pkg-config --libs $1)
PACKAGES := glib-2.0 jansson yaml-0.1 libevent_core libevent_openssl libmicrohttpd openssl $(MYSQL_PC)
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $(call pkg_cflags,$(PACKAGES) libcurl))$(PACKAGE_CFLAGS)
LIBS = $(call pkg_libs,$(PACKAGES)) -lm

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DMISHAP_VERSION='"$(VERSION)"' -I. \
	-Iharness/retry/include $(PACKAGE_CFLAGS) $(WARNINGS) $(CPPFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
CLI_SOURCES := $(wildcard harness/cli/*.c)
LIBRARY_SOURCES := $(filter-out harness/cli/% harness/retry/% harness/worker/%, \
	$(wildcard fakes/*/*.c reports/*.c harness/*/*.c))
LIBRARY := $(BUILD)/libharness.a

.PHONY: all clean
all: $(if $(CLI_SOURCES),$(BUILD)/mishap) ## Build mishap, the reference worker and the retry library

.SECONDARY:
.DELETE_ON_ERROR:
.SECONDEXPANSION:
$(BUILD)/obj/%.o: %.c $$(wildcard $$(dir $$*)assets/*)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/mishap: $(call objects,$(CLI_SOURCES)) $(LIBRARY)
	$(LINK) $^ $(LIBS) -o $@

clean: ## Remove all that was built
	rm -rf $(BUILD)

include $(wildcard fakes/*/*.mk harness/*/*.mk) tests/tests.mk $(wildcard tests/*/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
