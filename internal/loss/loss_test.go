package loss_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
)

func commit(n int) string { return fmt.Sprintf("2026030100%07d", n) }

func rows(n int, lost int64) loss.Loss {
	l := loss.In(loss.Rows, commit(n))
	l.Files, l.Rows = 1, lost
	return l
}

func files(n int, keys ...string) loss.Loss {
	l := loss.In(loss.Files, commit(n))
	l.Files, l.Prints = len(keys), prints(keys...)
	return l
}

func prints(keys ...string) (all loss.Prints) {
	for _, key := range keys {
		all = append(all, loss.Print(key))
	}
	return all
}

func after(known []loss.Loss, back loss.Prints, seen ...loss.Loss) []loss.Loss {
	return loss.Fit(loss.Reconcile(known, loss.Review{At: time.Unix(1, 0), Seen: seen, Full: true, Back: back}))
}

func accepted(known []loss.Loss) []loss.Loss {
	all, _ := loss.Accept(known, "")
	return all
}

func stated(account []loss.Loss) (counts []int) {
	var r report.Report
	loss.Restate(&r, account)
	for _, finding := range r.Findings {
		counts = append(counts, finding.Count)
	}
	return counts
}

func TestAcceptingCoversOnlyWhatWasOpen(t *testing.T) {
	known := accepted(after(nil, nil, rows(1, 10), files(2, "a", "b")))
	for name, c := range map[string]struct {
		account []loss.Loss
		want    []int
	}{
		"the same again":        {after(known, nil, rows(1, 10), files(2, "a", "b")), nil},
		"a part of it":          {after(known, nil, rows(1, 4), files(2, "b")), nil},
		"nothing":               {after(known, nil), nil},
		"more rows":             {after(known, nil, rows(1, 11)), []int{11}},
		"another commit":        {after(known, nil, rows(3, 1)), []int{1}},
		"another file":          {after(known, prints("a"), files(2, "b", "c")), []int{2}},
		"a file that came back": {after(after(known, prints("a", "b")), nil, files(2, "a")), []int{1}},
	} {
		if diff := cmp.Diff(c.want, stated(c.account)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if narrowed, taken := loss.Accept(after(nil, nil, rows(1, 10), files(2, "a")), report.CodeMissingFile); len(taken) != 1 || !cmp.Equal(stated(narrowed), []int{10}) {
		t.Errorf("accepting one code leaves %v", stated(narrowed))
	}
}

func TestAFileThatIsNeitherSeenNorBackStaysLost(t *testing.T) {
	known := after(nil, nil, files(1, "buried", "absent", "back"))
	known = after(known, prints("back"), files(1, "absent"))
	if got := stated(known); !cmp.Equal(got, []int{2}) {
		t.Fatalf("%v files are lost, want 2", got)
	}
	if known = after(known, prints("absent")); len(known) != 1 {
		t.Fatal("the buried file was forgotten")
	}
	if known = after(known, prints("absent", "buried")); len(known) != 0 {
		t.Fatalf("all are back, and %+v is left", known)
	}
}

func TestAnAccountOfAnyLengthFitsAndLosesNoRow(t *testing.T) {
	random, long := rand.New(rand.NewPCG(7, 7)), strings.Repeat("<é", 300)
	var known []loss.Loss
	var open int64
	for round := range 40 {
		var seen []loss.Loss
		for n := range 1 + random.IntN(30) {
			l := rows(round*40+n, 1+random.Int64N(9))
			l.Show(fmt.Sprint(long, n), fmt.Sprint(long, n), fmt.Sprint(long, n))
			lost := files(round*40 + n)
			open += l.Rows
			for extra := range 20 {
				lost.Files, lost.Prints = lost.Files+1, append(lost.Prints, loss.Print(fmt.Sprint(round, n, extra)))
			}
			seen = append(seen, l, lost)
		}
		known = after(known, nil, seen...)
		data, err := json.Marshal(known)
		var read []loss.Loss
		if err != nil || len(data) > 100<<10 || len(known) > loss.MaxLosses || json.Unmarshal(data, &read) != nil || !cmp.Equal(stated(read), stated(known)) {
			t.Fatalf("round %d: %d losses in %d bytes, error %v", round, len(known), len(data), err)
		}
		if got := stated(known)[1]; int64(got) != open {
			t.Fatalf("round %d: %d rows are open, want %d", round, got, open)
		}
		if random.IntN(8) == 0 {
			known, open = accepted(known), 0
		}
	}
}

func TestAFloodOfOneKindFoldsNoOther(t *testing.T) {
	seen := []loss.Loss{rows(1, 10), rows(9, 10)}
	for n := range 2 * loss.MaxLosses {
		seen = append(seen, loss.In(loss.WriteErrors, commit(n)))
	}
	if got := stated(after(accepted(after(nil, nil, seen...)), nil, rows(5, 1))); !cmp.Equal(got, []int{1}) {
		t.Errorf("a new loss between two accepted ones is stated as %v", got)
	}
}
