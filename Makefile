GOLANGCI_LINT_VERSION := v2.15.0
ACTIONLINT_VERSION := v1.7.12
TOOLS := $(CURDIR)/.tools/bin
export PATH := $(TOOLS):$(PATH)

COMMIT := $(shell git describe --always --dirty --abbrev=40 --exclude='*' 2>/dev/null)
LDFLAGS := -X github.com/shufflebench/shufflebench/harness/internal/measure.commit=$(COMMIT)

.PHONY: build bench test test-race test-soak test-peers test-cluster test-limits lint gate peers results dist

build:
	go build -ldflags '$(LDFLAGS)' -o bin/bench ./cmd/bench

# The real text is a few MB of Go's own source.
bench: build
	bin/bench run --suite quick --input "$$(go env GOROOT)/src/net"

test:
	go test ./...

# The second line covers the portable twins of the assembly.
test-race:
	go test -race ./...
	go test -tags purego ./internal/table ./internal/move ./impls/aggregator

test-peers: peers
	SHUFFLEBENCH_PEERS=1 go test ./harness/internal/peer/...

test-cluster: peers
	scripts/test-cluster

test-limits:
	scripts/test-limits

test-soak:
	go test ./impls -run TestSoak -v -timeout 30m -soak 10000

lint:
	@command -v golangci-lint >/dev/null || GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	@command -v actionlint >/dev/null || GOBIN=$(TOOLS) go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
	@unformatted=$$(git ls-files '*.go' | xargs gofmt -l); test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	golangci-lint run ./...
	cd examples/byo && go vet ./... && golangci-lint run ./...
	actionlint

gate:
	ci/gate.sh

peers:
	scripts/install-peers

results: peers
	scripts/results

dist:
	scripts/dist
