# Narrow either list to save time, for example: make dist PLATFORMS=linux/amd64
PLATFORMS            ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
LAMBDA_ARCHITECTURES ?= arm64 x86_64

.PHONY: dist sam-build

dist: ## Build the release archives, the packaged stack and the Lambda zips into dist/
	VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' LAMBDA_ARCHITECTURES='$(LAMBDA_ARCHITECTURES)' PYTHON='$(PYTHON)' mk/dist.sh

# Without cgo, an x86_64 function does not depend on this machine's C library.
sam-build: $(SAM_CLI) ## Check that sam builds the stack
	CGO_ENABLED=0 SAM_CLI_TELEMETRY=0 $(SAM_CLI) build
