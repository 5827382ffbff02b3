OPENTOFU_VERSION     := 1.11.5
AWS_PROVIDER_VERSION := 6.46.0

# The provider takes 1.3 GB, which is why make e2e leaves this test out.
TOFU := $(TOOLS)/opentofu-$(OPENTOFU_VERSION)-aws-$(AWS_PROVIDER_VERSION)/bin/tofu

.PHONY: test-terraform

test-terraform: $(TOFU) $(MINISTACK) ## Validate the Terraform module, and apply it on a loopback emulator
	$(TOFU) fmt -check -diff -recursive terraform
	PATH='$(dir $(TOFU))':"$$PATH" HUDI_SENTINEL_TEST_PLUGINS='$(dir $(TOFU))../plugins' \
		$(dir $(MINISTACK))python test/e2e/emulator.py go test -tags e2e -count=1 -run Terraform ./test/e2e

$(TOFU):
	micromamba create --quiet --yes --prefix '$(dir $(@D))' --channel conda-forge \
		opentofu=$(OPENTOFU_VERSION) terraform-provider-aws=$(AWS_PROVIDER_VERSION)
