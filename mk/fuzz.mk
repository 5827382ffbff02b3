# The time for each target, and further flags for go test.
# For example: make fuzz FUZZ_TIME=10m FUZZ_FLAGS='-parallel 1'
FUZZ_TIME  ?= 30s
FUZZ_FLAGS ?=

.PHONY: fuzz

# go test fuzzes one target at a time. It lists a package's targets above the
# package's own line. A failure does not keep the later targets from running.
# By default it shrinks each new input for a minute, which with real files as
# seeds leaves no time for fuzzing.
fuzz: ## Run every fuzz target for FUZZ_TIME
	@listed=$$(go test -list '^Fuzz' ./...) || { echo "$$listed"; exit 1; }; failed=; \
	for target in $$(echo "$$listed" | awk '/^Fuzz/ { names[++n] = $$1 } /^ok/ { while (n) print $$2 ":" names[n--] }'); do \
		echo "$$target"; \
		go test -run '^$$' -fuzz "^$${target#*:}\$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 10x $(FUZZ_FLAGS) "$${target%:*}" || failed="$$failed $$target"; \
	done; \
	test -z "$$failed" || { echo "failed:$$failed"; exit 1; }
