# Every target compiles with the same flags, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(GOFLAGS)) -trimpath

# End-to-end tests mostly wait, so more of them run at once than there are cores.
PARALLEL ?= 8
# `make lint` runs the whole of go vet.
GO_TEST := go test -vet=off -timeout 20m

# ocb writes the manifest's version into the collector, so it is set there and nowhere else.
override VERSION := $(shell awk '$$1 == "version:" { print $$2 }' builder-config.yaml)
GO_BUILD := go build -ldflags '-s -w -X main.version=$(VERSION)'
SHIPPED := ./cmd/otelcol-cloudvision ./cmd/interface-discovery

IMAGE ?= otelcol-cloudvision
DOCKER ?= docker
DIST_ARCHS ?= amd64 arm64
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# The tests that `make test` leaves out.
TEST_TAGS := mutants,prometheus,publishedcrds,release

FUZZTIME ?= 5m
FUZZ_TARGETS := ./receiver/k8sjobreceiver/internal/nics ./receiver/nodestatereceiver ./internal/record

.DEFAULT_GOAL := help
.PHONY: help build build-shipped image dist demo sim test test-unit test-e2e test-race test-prometheus test-schemas test-mutants test-dist test-ocb fuzz soak bench lint generate check-generated clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	@echo "Building into bin/ (the first build takes several minutes)"
	@$(GO_BUILD) -o bin/ ./cmd/...

# The programs of an archive or an image, for GOOS and GOARCH, into the folder OUT.
build-shipped:
	$(GO_BUILD) -o $(or $(OUT),$(error Set OUT to a folder))/ $(SHIPPED)

image: ## Build the container image IMAGE, tagged with the version; ARGS go to docker build
	$(DOCKER) build --tag $(IMAGE):$(VERSION) $(ARGS) .

dist: ## Pack archives for linux/amd64 and linux/arm64, with checksums, into dist/
	rm -rf dist
	@set -e; for arch in $(DIST_ARCHS); do \
		name=otelcol-cloudvision_$(VERSION)_linux_$$arch; \
		GOOS=linux GOARCH=$$arch $(MAKE) --no-print-directory build-shipped OUT=dist/$$name; \
		cp LICENSE otelcol-config.yaml dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256SUM) *.tar.gz >SHA256SUMS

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
	CGO_ENABLED=1 $(GO_TEST) -race ./receiver/... ./processor/... ./exporter/... ./internal/... ./cmd/interface-discovery/...

test-prometheus: build ## Check the example rules and dashboard against a real Prometheus
	$(GO_TEST) -tags prometheus ./test/e2e/prometheus/ $(ARGS)

test-schemas: ## Check fixtures and manifests against published CRDs in the folder PUBLISHED_CRDS
	@test -d "$(PUBLISHED_CRDS)" || { echo "Set PUBLISHED_CRDS to a folder with the published CRDs"; exit 1; }
	PUBLISHED_CRDS=$(abspath $(PUBLISHED_CRDS)) $(GO_TEST) -tags publishedcrds -run Published \
		$$(grep -rl --include='*_test.go' '^//go:build publishedcrds' . | sed 's|/[^/]*$$||' | sort -u)

test-mutants: ## Break rules on purpose, and check that the model test notices each
	$(GO_TEST) -count 1 -tags mutants -run Mutant ./test/model/ $(ARGS)

test-dist: dist ## Check the archives, and that an unpacked collector reports a job
	$(GO_TEST) -count 1 -tags release -run Archive ./test/e2e/release/ $(ARGS)

test-ocb: ## Build examples/distribution outside the checkout from its last commit, and report a job with it
	$(GO_TEST) -count 1 -tags release -run OwnDistribution ./test/e2e/release/ $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME (5m)
	@for target in $(FUZZ_TARGETS); do \
		go test -vet=off -run '^$$' -fuzz . -fuzztime $(FUZZTIME) -fuzzminimizetime 1s $(ARGS) $$target || exit; \
	done

soak: build ## Churn jobs under kills and CloudVision faults for 15 minutes; ARGS=-help lists its flags
	@go run ./test/soak $(ARGS)

bench: build ## Measure memory, CPU and latency beside a bare informer; ARGS=-help lists its flags
	@go run ./test/bench $(ARGS)

lint: ## Run go vet and golangci-lint
	go vet -tags $(TEST_TAGS) ./...
	linter=$$(go run ./test/lab/tool/which golangci-lint) && "$$linter" run --allow-serial-runners --build-tags $(TEST_TAGS)

generate: ## Rewrite what ocb and mdatagen generate, and the manifests' copy of the configuration
	cp otelcol-config.yaml deploy/collector/statefulset/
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
