package main

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/cli"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/s3test"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	shellWord    = regexp.MustCompile(`'[^']*'|\S+`)
	justNow      = regexp.MustCompile(`\d+ (s|min) ago`)
)

// TestTheManualShowsRealOutput runs each page's console blocks in order, after the demo.
func TestTheManualShowsRealOutput(t *testing.T) {
	for _, name := range []string{"README.md", "docs/guide.md"} {
		t.Run(name, func(t *testing.T) {
			page, err := os.ReadFile("../../" + name)
			blocks := consoleBlock.FindAllStringSubmatch(string(page), -1)
			if len(blocks) == 0 {
				t.Fatalf("no console block: %v", err)
			}
			shell := afterTheDemo(t)
			for _, block := range blocks {
				for _, exchange := range strings.Split("\n"+block[1], "\n$ ")[1:] {
					command, shown, _ := strings.Cut(exchange, "\n")
					if printed := shell.run(command); !abridges(shown, printed) {
						t.Errorf("$ %s\nThe page shows:\n%s\nIt prints:\n%s", command, shown, printed)
					}
				}
			}
		})
	}
}

// abridges says whether shown is printed, wrapped in any way and with "..." for what is cut.
func abridges(shown, printed string) bool {
	flat := func(text string) string {
		return justNow.ReplaceAllString(strings.Join(strings.Fields(text), " "), "just now")
	}
	pieces := strings.Split(flat(shown), "...")
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(strings.TrimSpace(piece))
	}
	return regexp.MustCompile("^" + strings.Join(pieces, ".*") + "$").MatchString(flat(printed))
}

// shell knows the few commands that the manual types.
type shell struct {
	t      *testing.T
	server *s3test.Server
	code   int
}

func afterTheDemo(t *testing.T) *shell {
	awstest.Isolate(t)
	t.Chdir(t.TempDir())
	s := &shell{t: t}
	s.check(demonstrate(t.Context(), io.Discard))
	s.server = s3test.Start(t, "lake")
	t.Setenv("AWS_ENDPOINT_URL", s.server.URL)
	_, err := s.server.Client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: new("lake"), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	s.check(err)
	return s
}

func (s *shell) run(command string) string {
	words := shellWord.FindAllString(command, -1)
	for i, word := range words {
		words[i] = strings.Trim(word, "'")
	}
	var out bytes.Buffer
	key := strings.TrimPrefix(words[len(words)-1], "s3://lake/")
	switch {
	case strings.HasSuffix(words[0], "hudi-sentinel"):
		s.code = cli.Run(s.t.Context(), cli.Process{Args: words[1:], Stdout: &out, Stderr: &out, Getenv: getenv})
	case command == "echo $?":
		return strconv.Itoa(s.code)
	case strings.HasPrefix(command, "aws s3 sync "):
		s.server.Upload(folder.New(words[len(words)-2]), storage.Location{Scheme: storage.S3, Bucket: "lake", Path: key})
	case strings.HasPrefix(command, "aws s3 rm "):
		_, err := s.server.Client.DeleteObject(s.t.Context(), &s3.DeleteObjectInput{Bucket: new("lake"), Key: &key})
		s.check(err)
	default:
		s.t.Fatalf("cannot run %q", command)
	}
	return out.String()
}

func (s *shell) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
