# One small program for each MySQL driver. tests/e2e/test_mysql_drivers.py says what they do.

$(BUILD)/drivers/c: tests/drivers/client.c
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) -O1 $< $(shell pkg-config --cflags --libs $(MYSQL_PC)) -o $@

$(BUILD)/drivers/c-oracle: tests/drivers/client.c
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) -O1 $< -isystem $(TOOLS)/mysql/include/mysql -L$(TOOLS)/mysql/lib \
		-Wl,-rpath,$(TOOLS)/mysql/lib -lmysqlclient -o $@

$(BUILD)/drivers/go: tests/drivers/client.go
	GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0 go build -o $@ $<

$(BUILD)/drivers/Client.class: tests/drivers/Client.java
	javac -d $(@D) $<

test-programs: $(addprefix $(BUILD)/drivers/,c go Client.class)
extra-programs: $(BUILD)/drivers/c-oracle $(BUILD)/tests/unit/test_mysql_database
