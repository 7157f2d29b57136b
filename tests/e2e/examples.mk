# What the workers in scenarios/examples need before the tests can run them.

$(BUILD)/examples/go-worker: scenarios/examples/go/main.go
	GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0 go build -o $@ $<

scenarios/examples/node/node_modules/.package-lock.json: scenarios/examples/node/package-lock.json
	cd $(<D) && npm ci --ignore-scripts --no-audit --no-fund

test-programs: $(BUILD)/examples/go-worker
extra-programs: scenarios/examples/node/node_modules/.package-lock.json
