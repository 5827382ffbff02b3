package template

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestTheSlackFunctionGetsTheVariablesThatItReadsAndNoOthers(t *testing.T) {
	source, err := os.ReadFile("../../functions/slack/main.go")
	if err != nil {
		t.Fatal(err)
	}
	read := slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`HUDI_SENTINEL_\w+`).FindAllString(string(source), -1))))

	template := load(t)
	given := template.at("Globals", "Function", "Environment", "Variables").members()
	maps.Copy(given, template.at("Resources", "SlackFunction", "Properties", "Environment", "Variables").members())
	if names := slices.Sorted(maps.Keys(given)); !slices.Equal(names, read) {
		t.Errorf("it reads %v and gets %v", read, names)
	}
}
