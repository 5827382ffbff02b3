# The emulators of Google Cloud Storage and Azure Blob Storage. Needs npm.

FAKE_GCS_VERSION := 1.56.1
AZURITE_VERSION  := 3.37.0

FAKE_GCS := $(TOOLS)/fake-gcs-server-$(FAKE_GCS_VERSION)/bin/fake-gcs-server
AZURITE  := $(TOOLS)/azurite-$(AZURITE_VERSION)/node_modules/.bin/azurite-blob

# What go test runs, for example: make test-clouds CLOUDS='-run Conform ./internal/lake'
CLOUDS ?= -run '^TestClouds' ./internal/lake ./internal/cli

.PHONY: test-clouds

test-clouds: $(FAKE_GCS) $(AZURITE) ## Test GCS and Azure on loopback emulators
	PATH='$(dir $(FAKE_GCS)):$(dir $(AZURITE))':"$$PATH" $(PYTHON) test/e2e/clouds.py go test -count=1 $(CLOUDS)

$(FAKE_GCS):
	GOBIN='$(@D)' go install github.com/fsouza/fake-gcs-server@v$(FAKE_GCS_VERSION)

$(AZURITE):
	npm install --prefix '$(TOOLS)/azurite-$(AZURITE_VERSION)' --loglevel error --no-audit --no-fund \
		--no-update-notifier --ignore-scripts azurite@$(AZURITE_VERSION)
