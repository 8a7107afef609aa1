# Every target compiles with the same flags, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS)) -trimpath

# End-to-end tests mostly wait, so more of them run at once than there are cores.
PARALLEL ?= 8
# `make lint` runs the whole of go vet.
GO_TEST := go test -vet=off -timeout 20m

FUZZTIME ?= 5m
FUZZ_TARGETS := ./receiver/k8sjobreceiver/internal/nics ./receiver/nodestatereceiver ./internal/record

.DEFAULT_GOAL := help
.PHONY: help build demo sim test test-unit test-e2e test-race test-prometheus test-schemas fuzz soak bench lint generate check-generated clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	@echo "Building into bin/ (the first build takes several minutes)"
	@go build -ldflags '-s -w' -o bin/ ./cmd/...

demo: build ## Follow a job from a real API server to a simulated CloudVision, all on loopback
	@go run ./test/demo

sim: ## Run the CloudVision simulator alone; ARGS=-help lists its flags
	@go run ./cmd/cloudvision-sim $(ARGS)

test: build ## Run the unit and end-to-end tests
	$(GO_TEST) -parallel $(PARALLEL) ./...

test-unit: ## Run the tests of the product's own packages
	$(GO_TEST) $$(go list ./... | grep -v /test/)

test-e2e: build ## Run the tests under test/; ARGS='-run Suspend -v' picks some
	$(GO_TEST) -parallel $(PARALLEL) ./test/... $(ARGS)

test-race: ## Run the components' tests under the race detector (needs a C compiler)
	CGO_ENABLED=1 $(GO_TEST) -race ./receiver/... ./processor/... ./exporter/... ./internal/...

test-prometheus: build ## Check the example rules and dashboard against a real Prometheus
	$(GO_TEST) -tags prometheus ./test/e2e/prometheus/ $(ARGS)

test-schemas: ## Check fixtures and manifests against published CRDs in the folder PUBLISHED_CRDS
	@test -d "$(PUBLISHED_CRDS)" || { echo "Set PUBLISHED_CRDS to a folder with the published CRDs"; exit 1; }
	PUBLISHED_CRDS=$(abspath $(PUBLISHED_CRDS)) $(GO_TEST) -tags publishedcrds -run Published ./...

fuzz: ## Run each fuzz target for FUZZTIME (5m)
	@for target in $(FUZZ_TARGETS); do \
		go test -vet=off -run '^$$' -fuzz . -fuzztime $(FUZZTIME) -fuzzminimizetime 1s $(ARGS) $$target || exit; \
	done

soak: build ## Churn jobs under kills and CloudVision faults for 15 minutes; ARGS=-help lists its flags
	@go run ./test/soak $(ARGS)

bench: build ## Measure memory, CPU and latency beside a bare informer; ARGS=-help lists its flags
	@go run ./test/bench $(ARGS)

lint: ## Run go vet and golangci-lint
	go vet ./...
	linter=$$(go run ./test/lab/tool/which golangci-lint) && "$$linter" run --allow-serial-runners

generate: ## Rewrite what ocb and mdatagen generate
	go generate ./...
	go tool builder --config builder-config.yaml --skip-compilation --skip-get-modules
	go fmt ./cmd/otelcol-cloudvision

check-generated: ## Fail if a generated file is stale or go.mod is untidy
	@checksums() { git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null | sort; }; \
	before=$$(mktemp) && trap 'rm -f "$$before"' EXIT && checksums >"$$before" && \
	$(MAKE) --no-print-directory generate && \
	{ checksums | diff "$$before" - || { echo "These files were stale. They are rewritten now: commit them."; exit 1; }; }
	go mod tidy -diff

clean: ## Remove what was built
	rm -rf bin dist
