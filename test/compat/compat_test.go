// Package compat holds today's programs to each release in testdata: they offer
// all that it offered, and open whole what it stored.
//
// It knows the product only from outside, so the same code records a release
// and checks today's tree. docs/contributing.md says how to record one.
package compat

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	record = flag.String("record", "", "record a release under this `name` in testdata")
	source = flag.String("source", "../..", "the `folder` with the source to build")
)

func TestReleases(t *testing.T) {
	built := build(t, *source)
	if *record != "" {
		recordRelease(t, built, filepath.Join("testdata", *record))
	}
	if *recordConflicts {
		newWorld(t, built).saveConflicts()
		return
	}
	t.Run("conflicts", func(t *testing.T) { opensConflicts(newWorld(t, built)) })
	t.Run("a held name", func(t *testing.T) { returnsAHeldName(newWorld(t, built)) })
	t.Run("a copy's event", func(t *testing.T) {
		w := newWorld(t, built)
		keepsALongerNameFromACopy(w, func(place string) { w.mustInvoke("audit", object{"location": place}) })
	})
	t.Run("a copy's run", func(t *testing.T) {
		w := newWorld(t, built)
		keepsALongerNameFromACopy(w, func(place string) { w.ask("run " + place + inDynamoDB) })
	})
	releases, err := filepath.Glob("testdata/*")
	if err != nil || len(releases) == 0 {
		t.Fatalf("no release is recorded: %v", err)
	}
	for _, dir := range releases {
		for name, check := range map[string]func(*world, string){
			"offers":     stillOffers,
			"dynamodb":   opensDynamoDB,
			"repairs":    opensRepairs,
			"embedded":   opensEmbedded,
			"quarantine": opensQuarantine,
		} {
			t.Run(filepath.Base(dir)+"/"+name, func(t *testing.T) { check(newWorld(t, built), dir) })
		}
	}
}

func stillOffers(w *world, dir string) {
	w.live()
	w.survey(dir)
	for fact := range strings.Lines(string(w.read(dir, "offers.txt"))) {
		if fact = strings.TrimSpace(fact); !w.offers[fact] {
			w.Errorf("lost: %s", fact)
		}
	}
}

func recordRelease(t *testing.T, built programs, dir string) {
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and a release is recorded only once", dir)
	}
	w := newWorld(t, built)
	w.saveStored(dir, w.live())
	samples, err := filepath.Glob(filepath.Join(built.source, "events", "*.json"))
	w.must(err)
	for _, sample := range samples {
		w.write(w.read(sample), dir, "events", filepath.Base(sample))
	}
	w.survey(dir)
	w.write([]byte(strings.Join(w.offers.essential(), "\n")+"\n"), dir, "offers.txt")
}

// facts are statements of one line, such as "flag run --brief".
type facts map[string]bool

func (f facts) add(words ...any) { f[strings.TrimSpace(fmt.Sprintln(words...))] = true }

// addShape adds the fields of a JSON value and their types. A null has no type,
// so it may be filled later.
func (f facts) addShape(subject string, value any) {
	walk("", value, func(path string, leaf any) {
		where := subject
		if rest, inReport := strings.CutPrefix(path, ".report."); inReport {
			where, path = "nested report", "."+rest
		}
		f.add(where, path)
		switch leaf.(type) {
		case string:
			f.add(where, path, "string")
		case json.Number:
			f.add(where, path, "number")
		case bool:
			f.add(where, path, "boolean")
		}
	})
}

// essential leaves out each fact that another repeats with a word more.
func (f facts) essential() []string {
	kept := maps.Clone(f)
	for fact := range f {
		delete(kept, fact[:max(0, strings.LastIndex(fact, " "))])
	}
	return slices.Sorted(maps.Keys(kept))
}

// walk visits every part of a JSON value. An array's elements share one path.
func walk(path string, value any, visit func(path string, part any)) {
	visit(path, value)
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			walk(path+"."+key, member, visit)
		}
	case []any:
		for _, element := range v {
			walk(path+"[]", element, visit)
		}
	}
}

// at follows keys, and gives nil where one is missing.
func at(value any, keys ...string) any {
	for _, key := range keys {
		value = members(value)[key]
	}
	return value
}

func members(value any) map[string]any {
	object, _ := value.(map[string]any)
	return object
}

func elements(value any) []any {
	array, _ := value.([]any)
	return array
}

func text(value any, keys ...string) string {
	s, _ := at(value, keys...).(string)
	return s
}
