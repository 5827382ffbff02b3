package storage

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) Location {
	t.Helper()
	location, err := ParseLocation(text)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestSpellingsOfOnePlaceAreEqual(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	if err := os.Mkdir("a%20b", 0o750); err != nil {
		t.Fatal(err)
	}
	url := "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")
	for want, spellings := range map[Location][]string{
		{S3, "lake", "db/orders"}: {
			"s3://lake/db/orders", "s3a://lake/db/orders/", "s3n://lake//db///orders//", " S3://lake/db/orders\n", "s3:/lake/db/orders",
			"s3://lake/db/orders/.hoodie", "s3://lake/db/orders/.hoodie/", "s3://lake/db/orders/.hoodie/hoodie.properties",
		},
		{S3, "lake", ""}:                  {"s3://lake", "s3://lake/", "s3://lake/.hoodie"},
		{S3, "lake", "t.hoodie/metadata"}: {"s3://lake/t.hoodie/metadata/"},
		{S3, "lake", "a b/c%20?#"}:        {"s3://lake/a b/c%20?#"},
		{Local, "", filepath.Join(dir, "t")}: {
			"t", "./t/", "x/../t", "t/.hoodie", "~/t", dir + "//t", "file://" + url + "/t/", "file:" + url + "/t", "FILE://localhost" + url + "/t",
		},
		{Local, "", filepath.Join(dir, "c d")}:   {"c d", "file://" + url + "/c%20d", "file://" + url + "/c d"},
		{Local, "", filepath.Join(dir, "a%20b")}: {"file://" + url + "/a%20b"},
	} {
		for _, spelling := range append(spellings, want.String()) {
			if got := mustParse(t, spelling); got != want {
				t.Errorf("%q is %#v; want %#v", spelling, got, want)
			}
		}
	}
}

func TestBadLocationsNameTheCause(t *testing.T) {
	cases := map[string]string{
		"  ":                                     "empty",
		"adl://lake/t":                           "adl:// is not supported",
		"dbfs:/mnt/t":                            "dbfs:// is not supported",
		"https://lake.s3.amazonaws.com/t":        "s3://bucket/prefix",
		"arn:aws:s3:::lake/t":                    "ARN",
		"s3://":                                  "no bucket",
		"s3://my lake/t":                         "not a bucket's name",
		"s3://localhost:9000/lake":               "colon",
		"s3://lake/allowed/../other":             `".."`,
		"s3://lake/a\x1b[2Jb":                    "control character",
		"s3://lake/" + strings.Repeat("a", 1025): "1024 bytes",
	}
	if runtime.GOOS != "windows" {
		cases[`C:\lake\t`] = "Windows path"
		cases["file:///C:/lake/t"] = "Windows path"
		cases["file://data/t"] = "three slashes"
	}
	for text, want := range cases {
		if _, err := ParseLocation(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func TestContainsComparesWholeNames(t *testing.T) {
	for _, c := range []struct {
		outer, inner string
		want         bool
	}{
		{"s3://lake/orders", "s3://lake/orders", true}, {"s3://lake/orders", "s3://lake/orders/x", true}, {"s3://lake", "s3://lake/x", true},
		{"s3://lake/orders", "s3://lake/orders_v2", false}, {"s3://lake", "s3://lake2/x", false}, {"s3://lake/x", "s3://lake", false},
		{"/", "/x", true}, {"/orders", "/orders/x", true}, {"/orders", "/orders_v2", false}, {"/", "s3://lake", false},
	} {
		if got := mustParse(t, c.outer).Contains(mustParse(t, c.inner)); got != c.want {
			t.Errorf("%s contains %s: %v", c.outer, c.inner, got)
		}
	}
	if (Location{}).Contains(mustParse(t, "/x")) {
		t.Error("the zero location contains a folder")
	}
}

func TestJoinStaysBelow(t *testing.T) {
	for _, c := range [][3]string{
		{"s3://lake", "a/b/", "s3://lake/a/b"}, {"s3://lake/a", "", "s3://lake/a"}, {"s3://lake/a", "../b", "s3://lake/a/b"}, {"/a", "../b/", "/a/b"},
	} {
		if got := mustParse(t, c[0]).Join(c[1]); got != mustParse(t, c[2]) {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestAPlaceInsideHoodieIsNoTable(t *testing.T) {
	for _, text := range []string{"s3://lake/t/.hoodie/metadata/", "s3://lake/.hoodie/metadata/.hoodie", "t/.hoodie/timeline"} {
		if _, err := ParseLocation(text); err == nil || !strings.Contains(err.Error(), "name the table itself") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestALocationSurvivesTheTripToTextAndBack(t *testing.T) {
	pieces := []string{"a", "Ö", " ", "\t", "\u00a0", "/", ".", "..", "%20", "@", ":", "s3://", "~", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, root := range []Location{{Scheme: S3, Bucket: "lake"}, {Path: t.TempDir()}} {
		for range 2000 {
			below := ""
			for range random.IntN(6) {
				below += pieces[random.IntN(len(pieces))]
			}
			want := root.Join(below)
			if got, err := ParseCanonical(want.String()); got != want {
				t.Fatalf("%#v came back as %#v: %v", want, got, err)
			}
			// A name that cannot be typed is refused, and never taken for another.
			if got, err := ParseLocation(AsTyped(want.String())); err == nil && got != want {
				t.Fatalf("%#v was typed back as %#v", want, got)
			}
		}
	}
}

func TestOnlyTheProductsOwnSpellingIsCanonical(t *testing.T) {
	for _, text := range []string{"", "orders", "s3://", "s3a://lake/t", "s3://lake/t/", "s3://lake/a//b", "s3://lake/a/../b", "s3://lake/t/.hoodie", "s3://lake@host/t", "ftp://host/t", "/a/"} {
		if got, err := ParseCanonical(text); err == nil {
			t.Errorf("%q was read as %#v", text, got)
		}
	}
}

func TestOneBucketNameInTwoSchemesIsTwoStores(t *testing.T) {
	if mustParse(t, "s3://lake").Contains(Location{Scheme: "other", Bucket: "lake", Path: "orders"}) {
		t.Error("an S3 bucket contains a table of another scheme")
	}
}
