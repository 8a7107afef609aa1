# Every target compiles with the same flags, so that they share one build cache.
export CGO_ENABLED := 0
# The linker drops the debugging information, so making it would only slow a first build.
BUILD_FLAGS := -trimpath -gcflags=all=-dwarf=false
export GOFLAGS := $(filter-out $(BUILD_FLAGS),$(GOFLAGS)) $(BUILD_FLAGS)

# End-to-end tests mostly wait, so more of them run at once than there are cores.
PARALLEL ?= 8
PARALLEL_SUITES ?= 4
# `make lint` runs the whole of go vet.
TEST_FLAGS := -vet=off -timeout 20m
# Go would reuse a result after the programs or manifests have changed, as it tracks only the files of the tests' own module.
LAB_TEST := go -C test test $(TEST_FLAGS) -count 1

# These run the components in the test's own process, on a fake clock. They need no other program, and never wait.
MODEL_PACKAGES := apisim cases incidents model pipeline recordings slurm

# The modules that hold code. internal/tools only pins ocb and mdatagen.
MODULES := . cmd test

# ocb writes the manifest's version into the collector, so it is set there and nowhere else.
override VERSION := $(shell awk '$$1 == "version:" { print $$2 }' builder-config.yaml)
GO_BUILD := go -C cmd build -ldflags '-s -w -X main.version=$(VERSION)'
SHIPPED := ./otelcol-cloudvision ./interface-discovery ./fabricctl

IMAGE ?= otelcol-cloudvision
DOCKER ?= docker
DIST_ARCHS ?= amd64 arm64
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# The tests that `make test` leaves out.
TEST_TAGS := prometheus,postgres,helm,curl,lldp,infiniband,slurm,nodes,browser,publishedcrds,release,writestate

FUZZTIME ?= 5m
FUZZ_TARGETS := receiver/k8sjobreceiver/internal/nics receiver/nodestatereceiver receiver/nodestatereceiver/internal/ibnetdiscover receiver/slurmjobreceiver/internal/hostlist internal/record internal/cabling cmd/interface-discovery/internal/lldp

.DEFAULT_GOAL := help
.PHONY: help build build-shipped image dist chart version demo sim test test-unit test-model test-e2e test-race test-prometheus test-postgres test-helm test-curl test-lldp test-infiniband test-slurm test-nodes test-page test-schemas test-dist test-ocb fuzz soak bench lint generate check-generated clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the programs into bin/
	@echo "Building into bin/ (the first build takes several minutes)"
	@$(GO_BUILD) -o ../bin/ ./...

# The programs of an archive or an image, for GOOS and GOARCH, into the folder OUT.
build-shipped:
	$(GO_BUILD) -o $(abspath $(or $(OUT),$(error Set OUT to a folder)))/ $(SHIPPED)

image: ## Build the container image IMAGE, tagged with the version; ARGS go to docker build
	$(DOCKER) build --tag $(IMAGE):$(VERSION) $(ARGS) .

dist: ## Pack archives for linux/amd64 and linux/arm64, with checksums, into dist/
	rm -rf dist
	@set -e; for arch in $(DIST_ARCHS); do \
		name=otelcol-cloudvision_$(VERSION)_linux_$$arch; \
		GOOS=linux GOARCH=$$arch $(MAKE) --no-print-directory build-shipped OUT=dist/$$name; \
		cp LICENSE otelcol-config.yaml dist/$$name; \
		cp -R deploy/systemd examples/slurm dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256SUM) *.tar.gz >SHA256SUMS

chart: ## Pack the Helm chart into dist/
	"$$(go -C test run ./lab/tool/which helm)" package deploy/helm/otelcol-cloudvision --destination dist

version: ## Print the version
	@echo $(VERSION)

demo: build ## Follow a job from a real API server to a simulated CloudVision, all on loopback; ARGS=-stay keeps it up
	@go -C test run ./demo $(ARGS)

sim: ## Run the CloudVision simulator alone; ARGS=-help lists its flags
	@$(GO_BUILD) -o ../bin/ ./cloudvision-sim
	@bin/cloudvision-sim $(ARGS)

test: test-unit test-model test-e2e ## Run the unit, model and end-to-end tests

test-unit: ## Run the tests of the product's own packages
	go test $(TEST_FLAGS) ./...
	go -C cmd test $(TEST_FLAGS) ./...

test-model: ## Run the tests of the whole pipeline on a fake clock
	$(LAB_TEST) $(addprefix ./,$(MODEL_PACKAGES)) $(ARGS)

test-e2e: build ## Run the other tests under test/; ARGS='-run Suspend -v' picks some
	$(LAB_TEST) -p $(PARALLEL_SUITES) -parallel $(PARALLEL) $$(go -C test list ./... | grep -v $(MODEL_PACKAGES:%=-e '/test/%$$')) $(ARGS)

# SQLite is C translated to Go, so the pointer checks that come with -race would slow its every step.
RACE := -race -gcflags=modernc.org/...=-d=checkptr=0
test-race: ## Run the components' tests and the model test under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test $(TEST_FLAGS) $(RACE) ./...
	CGO_ENABLED=1 go -C cmd test $(TEST_FLAGS) $(RACE) ./interface-discovery/...
	CGO_ENABLED=1 $(LAB_TEST) $(RACE) ./integration ./model

test-prometheus: build ## Check the example rules and dashboard against a real Prometheus
	$(LAB_TEST) -tags prometheus ./e2e/prometheus/ $(ARGS)

test-postgres: build ## Run the storage's and the history's tests, and two replicas under faults, on a real PostgreSQL
	go -C test run ./lab/withpostgres go -C .. test $(TEST_FLAGS) -count 1 -tags postgres ./extension/postgresstorageextension ./exporter/jobhistoryexporter $(ARGS)
	$(LAB_TEST) -parallel $(PARALLEL) -tags postgres ./e2e/standby/ $(ARGS)
	$(LAB_TEST) -parallel $(PARALLEL) -tags postgres ./e2e/history/ $(ARGS)
	$(LAB_TEST) -tags postgres -run Postgres ./released/ $(ARGS)
	$(LAB_TEST) -tags postgres -run Standby ./e2e/deploy/ $(ARGS)

test-helm: build ## Install, upgrade and uninstall the chart with Helm, for each of its choices
	$(LAB_TEST) -parallel $(PARALLEL) -tags helm -run Helm ./e2e/deploy/ $(ARGS)

test-curl: build ## Post a tenant's allocation with the documented command (needs curl)
	$(LAB_TEST) -tags curl -run Curl ./e2e/examples/ $(ARGS)

test-lldp: build ## Follow a real lldpd's frames to Prometheus, in network namespaces (needs root, lldpd, iproute2 and libcap2-bin)
	$(LAB_TEST) -tags lldp ./e2e/prometheus/ $(ARGS)
	go -C cmd test $(TEST_FLAGS) -tags lldp -run FileCapability ./interface-discovery

test-infiniband: build ## Follow jobs to the switch ports that a real ibnetdiscover finds in ibsim (needs ibsim-utils and infiniband-diags)
	$(LAB_TEST) -parallel $(PARALLEL) -tags infiniband ./e2e/infiniband/ $(ARGS)

test-slurm: build ## Follow the jobs of a real Slurm to the simulator and the history (needs root, and Debian's slurmctld, slurmd, slurmrestd and JWT plugin)
	$(LAB_TEST) -parallel 16 -tags slurm ./lab/slurm/ ./e2e/slurm/ $(ARGS)

test-nodes: build ## Install the chart on two real kubelets, and judge it by their containers (needs root, cgroup v1, Debian and lldpd)
	$(LAB_TEST) -parallel 16 -tags nodes ./e2e/nodes/ $(ARGS)

test-page: build ## Use the web page in headless Chromium (needs chromium); SCREENSHOTS=<folder> keeps a picture of each view
	SCREENSHOTS=$(abspath $(SCREENSHOTS)) $(LAB_TEST) -tags browser ./e2e/page/ $(ARGS)

test-schemas: ## Check fixtures and manifests against published CRDs in the folder PUBLISHED_CRDS
	@test -d "$(PUBLISHED_CRDS)" || { echo "Set PUBLISHED_CRDS to a folder with the published CRDs"; exit 1; }
	PUBLISHED_CRDS=$(abspath $(PUBLISHED_CRDS)) $(LAB_TEST) -tags publishedcrds -run Published \
		$$(cd test && grep -rl --include='*_test.go' '^//go:build publishedcrds' . | sed 's|/[^/]*$$||' | sort -u)

test-dist: dist ## Check the archives, and that an unpacked collector reports a job
	$(LAB_TEST) -tags release -run Archive ./e2e/release/ $(ARGS)

test-ocb: ## Build examples/distribution from the last commit on the oldest and the newest Collector, and report a job with each
	$(LAB_TEST) -tags release -run OwnDistribution ./e2e/release/ $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME (5m)
	@for target in $(FUZZ_TARGETS); do \
		go -C $$target test -vet=off -run '^$$' -fuzz . -fuzztime $(FUZZTIME) -fuzzminimizetime 1s $(ARGS) || exit; \
	done

soak: build ## Churn jobs under kills and CloudVision faults for 15 minutes; ARGS=-help lists its flags
	@go -C test run ./soak $(ARGS)

bench: build ## Measure memory, CPU and latency beside a bare informer; ARGS=-help lists its flags
	@go -C test build -o ../bin/ ./bench
	@bin/bench $(ARGS)

lint: ## Run go vet, golangci-lint and actionlint
	"$$(go -C test run ./lab/tool/which actionlint)"
	linter=$$(go -C test run ./lab/tool/which golangci-lint) && for module in $(MODULES); do \
		(cd $$module && go vet -tags $(TEST_TAGS) ./... && "$$linter" run --allow-serial-runners --build-tags $(TEST_TAGS)) || exit; \
	done
	@# The tag postgres leaves out the history's tests of SQLite.
	go vet ./exporter/jobhistoryexporter && "$$(go -C test run ./lab/tool/which golangci-lint)" run --allow-serial-runners ./exporter/jobhistoryexporter

generate: ## Rewrite what ocb and mdatagen generate, and the manifests that the chart renders for kustomize
	deploy/generate
	go generate ./...
	go tool -modfile=internal/tools/go.mod builder --config builder-config.yaml --skip-compilation --skip-get-modules
	go -C cmd fmt ./otelcol-cloudvision

check-generated: ## Fail if a generated file is stale or a go.mod is untidy
	@checksums() { git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null | sort; }; \
	before=$$(mktemp) && trap 'rm -f "$$before"' EXIT && checksums >"$$before" && \
	$(MAKE) --no-print-directory generate && \
	{ checksums | diff "$$before" - || { echo "These files were stale. They are rewritten now: commit them."; exit 1; }; }
	for module in $(MODULES) internal/tools; do go -C $$module mod tidy -diff || exit; done

clean: ## Remove what was built
	rm -rf bin dist
