package template

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEachSubscriberGetsTheVariablesThatItReadsAndNoOthers(t *testing.T) {
	for _, name := range []string{"Slack", "Mail", "PagerDuty"} {
		t.Run(name, func(t *testing.T) { checkVariables(t, name) })
	}
}

func checkVariables(t *testing.T, name string) {
	source, err := os.ReadFile("../../functions/" + strings.ToLower(name) + "/main.go")
	if err != nil {
		t.Fatal(err)
	}
	read := slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`HUDI_SENTINEL_\w+`).FindAllString(string(source), -1))))

	template := load(t)
	given := template.at("Globals", "Function", "Environment", "Variables").members()
	maps.Copy(given, template.at("Resources", name+"Function", "Properties", "Environment", "Variables").members())
	if names := slices.Sorted(maps.Keys(given)); !slices.Equal(names, read) {
		t.Errorf("it reads %v and gets %v", read, names)
	}
}
