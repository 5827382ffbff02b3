package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// programs are the command line and the functions, built from one source tree.
type programs struct{ source, bin string }

func build(t *testing.T, source string) programs {
	// go test repeats a cached result unless a folder that the test read has changed.
	for _, dir := range []string{"cmd", "functions", "internal", "statemachine"} {
		if err := filepath.WalkDir(filepath.Join(source, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	p := programs{source, t.TempDir()}
	cmd := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", p.bin,
		"./cmd/hudi-sentinel", "./functions/audit", "./functions/repair")
	cmd.Dir = source
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return p
}

func (w *world) command(program string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), filepath.Join(w.programs.bin, program), args...)
	cmd.Dir, cmd.Env = w.home, slices.Concat(w.env, env)
	return cmd
}

type ended struct {
	code           int
	stdout, stderr string
}

// run runs the command line with the words of line as its arguments.
func (w *world) run(line string, env ...string) ended {
	var stdout, stderr strings.Builder
	cmd := w.command("hudi-sentinel", env, strings.Fields(line)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.Fatal(err)
	}
	return ended{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// ask runs a command that must come to a verdict, and returns its JSON lines.
func (w *world) ask(line string) []any {
	w.Helper()
	e := w.run(line + " --format json")
	if e.stdout == "" {
		w.Fatalf("%s printed nothing and exited with %d:\n%s", line, e.code, e.stderr)
	}
	values := w.decodeAll([]byte(e.stdout))
	w.offers.addShape("output of "+strings.Fields(line)[0], values)
	return values
}

type answer struct {
	failed bool
	body   any
	logs   []any
}

// invoke starts a function and plays Lambda's runtime API for one invocation.
func (w *world) invoke(function string, payload any, env ...string) answer {
	w.Helper()
	type reply struct {
		failed bool
		body   []byte
	}
	event, replies := w.encode(payload), make(chan reply, 1)
	var delivered atomic.Bool
	lambda := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			body, _ := io.ReadAll(r.Body)
			out.WriteHeader(http.StatusAccepted)
			replies <- reply{path.Base(r.URL.Path) == "error", body}
		case delivered.Swap(true):
			<-r.Context().Done()
		default:
			out.Header().Set("Lambda-Runtime-Aws-Request-Id", "request")
			out.Header().Set("Lambda-Runtime-Deadline-Ms", fmt.Sprint(time.Now().Add(15*time.Minute).UnixMilli()))
			_, _ = out.Write(event)
		}
	}))
	defer lambda.Close()

	var stdout, stderr bytes.Buffer
	cmd := w.command(function, slices.Concat(deployment, env, []string{"AWS_LAMBDA_RUNTIME_API=" + lambda.Listener.Addr().String()}))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	w.must(cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var got reply
	select {
	case got = <-replies:
		w.must(cmd.Process.Kill())
		<-exited
	case err := <-exited:
		w.Fatalf("the %s function ended: %v\n%s%s", function, err, &stdout, &stderr)
	}
	a := answer{got.failed, w.decode(got.body), w.decodeAll(stdout.Bytes())}
	w.noteMetrics(a.logs)
	return a
}

func (w *world) mustInvoke(function string, payload any, env ...string) any {
	w.Helper()
	a := w.invoke(function, payload, env...)
	if a.failed || len(elements(at(a.body, "batchItemFailures"))) > 0 {
		w.Fatalf("the %s function failed on %s: %v\n%v", function, w.encode(payload), a.body, a.logs)
	}
	return a.body
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) encode(value any) []byte {
	data, err := json.Marshal(value)
	w.must(err)
	return data
}

func (w *world) decode(data []byte) any { return w.decodeAll(data)[0] }

func (w *world) decodeAll(data []byte) (values []any) {
	w.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	for decoder.UseNumber(); decoder.More(); {
		var value any
		if err := decoder.Decode(&value); err != nil {
			w.Fatalf("%v in %s", err, data)
		}
		values = append(values, value)
	}
	return values
}

func (w *world) read(path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	w.must(err)
	return data
}

func (w *world) write(data []byte, path ...string) {
	file := filepath.Join(path...)
	w.must(os.MkdirAll(filepath.Dir(file), 0o750))
	w.must(os.WriteFile(file, data, 0o600))
}
