package cli

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/report"
)

const reportSchema = "../../schemas/report.schema.json"

func compileReportSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(reportSchema)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validateLines(t *testing.T, schema *jsonschema.Schema, result ended, want int) {
	t.Helper()
	if got := strings.Count(result.stdout, "\n"); got != want {
		t.Fatalf("%d reports, want %d: %s", got, want, result.stderr)
	}
	for line := range strings.Lines(result.stdout) {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(line))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil {
			t.Errorf("%v\nin %s", err, line)
		}
	}
}

func TestRealReportsAndRecordsMatchTheSchema(t *testing.T) {
	t.Parallel()
	schema, state := compileReportSchema(t), filepath.Join(t.TempDir(), "state.db")
	tables := []string{filepath.Join(t.TempDir(), "nowhere")}
	for _, name := range []string{"sound", "crashed-writer", "cleaner-behind", "pending-plans-v6", "restored-v9"} {
		tables = append(tables, fixturetest.Table(t, name, time.Now().Add(-30*24*time.Hour)))
	}
	for _, command := range [][]string{{"audit"}, {"audit", "--depth", "timeline"}, {"run"}, {"run", "--depth", "timeline"}} {
		args := slices.Concat(command, tables, []string{"--format", "json", "--state", state, "--max-staleness-hours", "1"})
		validateLines(t, schema, runHere(t.Context(), args...), len(tables))
	}
	validateLines(t, schema, runHere(t.Context(), "status", "--format", "json", "--state", state), len(tables))

	if err := schema.Validate(map[string]any{"status": "HEALTHY"}); err == nil {
		t.Error("the schema accepts a report with no other field")
	}
}

func TestReportsOfTheCorpusMatchTheSchema(t *testing.T) {
	corpus := os.Getenv("HUDI_CORPUS")
	if corpus == "" {
		t.Skip("needs the public tables: set HUDI_CORPUS")
	}
	tables := strings.Fields(runHere(t.Context(), "discover", corpus).stdout)
	validateLines(t, compileReportSchema(t), runHere(t.Context(), append([]string{"audit", "--format", "json"}, tables...)...), max(len(tables), 1))
}

type schemaNode struct {
	Description string
	Ref         string `json:"$ref"`
	Enum        []any
	Items       *schemaNode
	Required    []string
	Properties  map[string]*schemaNode
	Defs        map[string]*schemaNode `json:"$defs"`
}

// TestEveryFieldIsDocumented walks the Go type, so it sees the fields that no
// sample report has.
func TestEveryFieldIsDocumented(t *testing.T) {
	var root schemaNode
	if err := json.Unmarshal(mustRead(t, reportSchema), &root); err != nil {
		t.Fatal(err)
	}
	var walk func(path string, goType reflect.Type, node *schemaNode)
	walk = func(path string, goType reflect.Type, node *schemaNode) {
		switch {
		case node == nil:
			t.Errorf("%s is not in the schema", path)
		case node.Ref != "":
			walk(path, goType, root.Defs[strings.TrimPrefix(node.Ref, "#/$defs/")])
		case goType.Kind() == reflect.Pointer:
			walk(path, goType.Elem(), node)
		case goType.Kind() == reflect.Slice:
			walk(path+"[]", goType.Elem(), node.Items)
		case goType.Kind() == reflect.Struct && goType != reflect.TypeFor[time.Time]():
			unmatched := maps.Clone(node.Properties)
			for _, field := range reflect.VisibleFields(goType) {
				name, optional, _ := strings.Cut(field.Tag.Get("json"), ",")
				if field.Anonymous || name == "-" {
					continue
				}
				child := node.Properties[name]
				if child != nil && (child.Description == "" || slices.Contains(node.Required, name) != (optional == "")) {
					t.Errorf("%s.%s needs a description, and is required unless it can be omitted", path, name)
				}
				walk(path+"."+name, field.Type, child)
				delete(unmatched, name)
			}
			for name := range unmatched {
				t.Errorf("%s.%s is only in the schema", path, name)
			}
		}
	}
	walk("report", reflect.TypeFor[report.Report](), &root)

	manual := string(mustRead(t, "../../docs/commands.md"))
	names := slices.Collect(maps.Keys(root.Properties))
	for _, node := range []*schemaNode{root.Properties["status"], root.Properties["failure"].Properties["kind"], root.Properties["pending"].Items.Properties["verdict"]} {
		for _, value := range node.Enum {
			names = append(names, value.(string))
		}
	}
	for _, cmd := range newRootCommand(newApp(Process{})).Commands() {
		names = append(names, cmd.Name())
	}
	for _, name := range names {
		if !regexp.MustCompile("`" + name + "[` ]").MatchString(manual) {
			t.Errorf("docs/commands.md lacks %s", name)
		}
	}
}

// TestTheSchemaKnowsEveryValue reads the constants from their source, since Go
// cannot list them.
func TestTheSchemaKnowsEveryValue(t *testing.T) {
	schema := string(mustRead(t, reportSchema))
	constants := regexp.MustCompile(`(?m)^\t\w+ +([A-Z]\w+) += ("[^"]+")`).FindAllStringSubmatch(string(mustRead(t, "../report/values.go")), -1)
	if len(constants) == 0 {
		t.Fatal("found no constants")
	}
	for _, constant := range constants {
		if !strings.Contains(schema, constant[2]) {
			t.Errorf("the schema lacks the %s %s", constant[1], constant[2])
		}
		if constant[1] == "FailureKind" && !slices.Contains(usage.Causes(), strings.Trim(constant[2], `"`)) {
			t.Errorf("status --code refuses %s", constant[2])
		}
	}
}

func mustRead(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
