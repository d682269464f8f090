# Each is a folder of functions/. `sam build` asks for build-<Name>Function.
FUNCTIONS := card iam jwks rpc worker

LINTER_VERSION := 2.16.0
LINTER := .tools/lint-$(LINTER_VERSION)/golangci-lint
GOVULNCHECK_VERSION := 1.11.0

FUZZTIME ?= 10s
STRESSTIME ?= 2m

# The race detector needs cgo, and so a C compiler.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

# $(call bootstrap,GOARCH,function,folder)
bootstrap = CGO_ENABLED=0 GOOS=linux GOARCH=$1 go build -tags lambda.norpc -trimpath -ldflags "-s -w" \
	-o "$3/bootstrap" ./functions/$2

.PHONY: help dev test lint build build-host deploy integration simulate fuzz stress fixture vuln demo bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-zA-Z%-]*:.*## / { printf "  %-17s%s\n", $$1, $$2 }' Makefile

dev: ## Serve the sample agent on this machine
	go run ./cmd/a2agate dev

test: ## Run the tests that need only Go
	go test $(RACE) ./...

$(LINTER):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)

lint: $(LINTER) ## Run go vet and golangci-lint, which is installed into .tools/
	go vet -tags integration,lambda.norpc ./...
	$(LINTER) run --allow-parallel-runners ./...

build: ## Write build/<function>/bootstrap for Lambda (arm64)
	for f in $(FUNCTIONS); do $(call bootstrap,arm64,$$f,build/$$f) || exit; done

build-host: ## Write build/host/<function>/bootstrap for this machine's processor
	for f in $(FUNCTIONS); do $(call bootstrap,$(shell go env GOHOSTARCH),$$f,build/host/$$f) || exit; done

# SAM tells make the folder and not the architecture, so samconfig.toml names
# the x86_64 build's folder after it.
SAM_GOARCH = $(if $(findstring .aws-sam/x86_64/,$(ARTIFACTS_DIR)),amd64,arm64)

build-%Function: ## Write one function's bootstrap into ARTIFACTS_DIR, for `sam build`
	$(call bootstrap,$(SAM_GOARCH),$(shell echo $* | tr A-Z a-z),$(or $(ARTIFACTS_DIR),$(error set ARTIFACTS_DIR)))

# A template cannot read gate.yaml, so this tells it whether any issuer is listed.
USER_POOL = $(shell sed 's/\#.*//' agent/gate.yaml | \
	awk '/^[a-z]/ { listing = /^issuers *:/ } listing && /url *:/ { n++ } END { print n ? "none" : "create" }')

deploy: ## Build and deploy, with a user pool unless gate.yaml lists issuers; takes PARAMETERS="Name=value ..."
	sam build
	sam deploy --parameter-overrides UserPool=$(USER_POOL) $(PARAMETERS)

INTEGRATION_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build.*integration' ./e2e)))

integration: build build-host ## Test against stand-ins for AWS, other SDKs and a browser (Linux, npm, micromamba, Chromium)
	e2e/integration/install.sh
	go test -tags integration -count=1 $(INTEGRATION_PACKAGES)

simulate: ## Run the fault simulation on 1,000 seeds
	go test ./e2e/simulation -count=1 -seeds 1000

fuzz: ## Run every fuzz target, each for FUZZTIME
	@grep -r --include='*_test.go' --exclude-dir=node_modules -o '^func Fuzz[A-Za-z0-9_]*' cli e2e shared | sort | \
	while IFS=': ' read -r file _ target; do \
		echo "$$target in $${file%/*}"; \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; \
	done

stress: ## Hold 200 callers on a throttled store for STRESSTIME
	go test ./e2e/limits -count=1 -timeout 0 -v -run TestManyCallers -stress $(STRESSTIME)

fixture: ## Record what this release stores, in e2e/stored/testdata/RELEASE
	go test ./e2e/stored -count=1 -record $(or $(RELEASE),$(error set RELEASE))

vuln: ## Look for known vulnerabilities; VULNDB=file:///... names a copy of the database
	go run golang.org/x/vuln/cmd/govulncheck@v$(GOVULNCHECK_VERSION) $(if $(VULNDB),-db $(VULNDB)) ./...

demo: ## Tell the story of a delegation on a local server
	@go run ./examples/demo

bench: ## Measure a2agate beside its peers
	go run ./bench
