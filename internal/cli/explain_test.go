package cli

import (
	"testing"

	"hudi-sentinel/internal/cli/usage"
)

func TestEveryCauseIsExplained(t *testing.T) {
	for _, cause := range usage.Causes() {
		runHere(t.Context(), "explain", cause).expect(t, 0, cause+": ")
	}
}
