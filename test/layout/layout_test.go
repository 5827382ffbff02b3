// Package layout_test holds the tree to docs/architecture.md.
package layout_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// layers may import their own and earlier ones.
var layers = [][]string{
	{"report", "parallel", "memory", "expect"}, {"verdict", "habit"}, {"storage", "kv", "awsclient", "awstest", "fixture"}, {"config", "render", "lake"}, {"loss", "hudi"}, {"inflow"}, {"catalog"}, {"check"}, {"audit"},
	{"health", "alert", "repair", "sweep", "undelete", "fleet"}, {"sentinel"}, {"trigger", "stack", "doctor"}, {"handler", "cli"},
}

func layerOf(importPath string) (int, bool) {
	rest, internal := strings.CutPrefix(importPath, "hudi-sentinel/internal/")
	top, _, _ := strings.Cut(rest, "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, top) }), internal
}

func goList(t *testing.T, args ...string) []string {
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Dir, list.Stderr = root, os.Stderr
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...") {
		paths := strings.Fields(line)
		own, _ := layerOf(paths[0])
		if own < 0 {
			t.Errorf("%s has no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if layer, internal := layerOf(imported); internal && layer > own {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestTheFrontEndsShareCodeOnlyThroughTheService(t *testing.T) {
	for front, other := range map[string]string{"handler": "cli", "cli": "handler"} {
		if slices.Contains(goList(t, "-deps", "./internal/"+front), "hudi-sentinel/internal/"+other) {
			t.Errorf("%s links %s", front, other)
		}
	}
}

func TestOnlyAdaptersImportTheAWSSDK(t *testing.T) {
	adapters := []string{
		"awsclient", "awstest", "storage/s3store", "storage/s3test", "lake/s3lake", "sweep/s3place", "kv/dynamo",
		"alert/sns", "repair/cloud", "fleet/glue", "trigger/queue", "stack", "doctor",
	}
	const sdk = "github.com/aws/aws-sdk-go-v2/"
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...") {
		paths := strings.Fields(strings.TrimPrefix(line, "hudi-sentinel/internal/"))
		for _, imported := range paths[1:] {
			loadsCredentials := paths[0] == "cli/session" && imported == sdk+"aws"
			if strings.HasPrefix(imported, sdk) && !slices.Contains(adapters, paths[0]) && !loadsCredentials {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

func TestNoFunctionLinksTheCodeThatDeletes(t *testing.T) {
	for _, dependency := range goList(t, "-deps", "./functions/...") {
		if strings.HasPrefix(dependency, "hudi-sentinel/internal/sweep") || strings.HasPrefix(dependency, "hudi-sentinel/internal/undelete") {
			t.Errorf("a function links %s", dependency)
		}
	}
}

func TestNoFunctionLinksAnotherCloudsClient(t *testing.T) {
	for _, dependency := range goList(t, "-deps", "./functions/...") {
		for _, vendor := range []string{"github.com/Azure", "google.golang.org/api", "cloud.google.com", "golang.org/x/oauth2"} {
			if strings.HasPrefix(dependency, vendor) {
				t.Errorf("a function links %s", dependency)
			}
		}
	}
}

func TestTheTopicsSubscribersLinkNoDecoder(t *testing.T) {
	for _, dependency := range goList(t, "-deps", "./functions/slack", "./functions/mail", "./functions/pagerduty") {
		if strings.HasPrefix(dependency, "hudi-sentinel/internal/hudi") {
			t.Errorf("a subscriber links %s", dependency)
		}
	}
}

// A goroutine that is started any other way takes the whole process down with its panic.
func TestAnAuditStartsGoroutinesOnlyThroughParallel(t *testing.T) {
	for _, line := range goList(t, "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/audit") {
		if own, _, _ := strings.Cut(line, " "); strings.HasPrefix(own, "hudi-sentinel/") && !strings.HasSuffix(own, "/parallel") && strings.Contains(line, "errgroup") {
			t.Errorf("%s uses errgroup", own)
		}
	}
}
