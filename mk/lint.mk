.PHONY: lint lint-go lint-template lint-python

lint: lint-go lint-template lint-python ## Lint the Go, the template and the Python

# The linter's shared cache would answer with the results and paths of another checkout.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.lint-cache

# Files behind a build tag are linted too: .golangci.yml lists the same tags.
lint-go: $(GOLANGCI_LINT)
	@unformatted=$$(gofmt -l $$(go list -tags e2e,lab,bench -f '{{.Dir}}' ./...) | sort -u); \
		test -z "$$unformatted" || { echo "run gofmt -w on:"; echo "$$unformatted"; exit 1; }
	go vet -tags e2e,lab,bench ./...
	$(GOLANGCI_LINT) run ./...

lint-template: $(CFN_LINT)
	$(CFN_LINT) template.yaml

lint-python: $(RUFF) $(MYPY)
	$(RUFF) check .
	$(RUFF) format --check .
	$(MYPY)
