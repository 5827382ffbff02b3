package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strconv"
	"time"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/bench/synthetic"
)

// The defaults of template.yaml.
const (
	defaultMemoryMB = 1769
	functionTimeout = 900 * time.Second
)

// fleetConcurrency is a MaxConcurrentAudits that suits 10,000 tables.
const fleetConcurrency = 50

// function is one process of the audit function, behind Lambda's runtime API.
type function struct {
	bench    *bench
	command  *exec.Cmd
	api      *httptest.Server
	events   chan []byte
	answers  chan answer
	asking   chan struct{} // holds a token once the process has asked for its first event
	exited   chan struct{}
	initTime time.Duration
}

type answer struct {
	body   []byte
	failed bool
}

// startFunction returns once the process is ready for an event.
func (b *bench) startFunction(ctx context.Context, aws *services, memoryMB int, variables ...string) (*function, error) {
	f := &function{bench: b, events: make(chan []byte), answers: make(chan answer, 1), asking: make(chan struct{}, 1), exited: make(chan struct{})}
	f.api = httptest.NewServer(f)
	f.command = exec.CommandContext(ctx, b.program("audit"))
	f.command.Stdout, f.command.Stderr = aws, os.Stderr
	f.command.Env = b.environment(append([]string{
		"AWS_LAMBDA_RUNTIME_API=" + f.api.Listener.Addr().String(),
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=" + strconv.Itoa(memoryMB),
		"AWS_ENDPOINT_URL=" + aws.server.URL,
		"HUDI_SENTINEL_ENDPOINT_URL=" + b.endpoint,
		"HUDI_SENTINEL_STACK_NAME=bench",
		"HUDI_SENTINEL_VERIFY_MB=off", // generated files hold nothing
		"HUDI_SENTINEL_SCOPE=" + synthetic.Bucket,
		"HUDI_SENTINEL_HEALTH_TABLE=health",
		"HUDI_SENTINEL_TOPIC_ARN=arn:aws:sns:us-east-1:000000000000:alerts",
		"HUDI_SENTINEL_SCHEDULE_QUEUE_URL=" + aws.server.URL + "/000000000000/schedule",
	}, variables...)...)
	started := time.Now()
	if err := f.command.Start(); err != nil {
		f.api.Close()
		return nil, err
	}
	go func() { _ = f.command.Wait(); close(f.exited) }()
	select {
	case <-f.asking:
		f.initTime = time.Since(started)
		return f, nil
	case <-f.exited:
		f.api.Close()
		return nil, errors.New("the function did not start")
	}
}

func (f *function) stop() {
	_ = f.command.Process.Kill() // it may have ended already
	<-f.exited
	f.api.Close()
}

func (f *function) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if step := path.Base(r.URL.Path); step != "next" {
		body, err := io.ReadAll(r.Body)
		f.answers <- answer{body, err != nil || step != "response"}
		w.WriteHeader(http.StatusAccepted)
		return
	}
	select {
	case f.asking <- struct{}{}:
	default:
	}
	select {
	case event := <-f.events:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "00000000-0000-4000-8000-000000000000")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(functionTimeout).UnixMilli(), 10))
		_, _ = io.Copy(w, bytes.NewReader(event))
	case <-r.Context().Done():
	}
}

// invoke sends one event and decodes the answer into result. The requests in
// its usage are this function's only while no other runs.
func (f *function) invoke(event, result any) (usage, error) {
	payload, err := json.Marshal(event)
	if err != nil {
		return usage{}, err
	}
	pid, s3 := f.command.Process.Pid, f.bench.s3
	cpu, lists, gets, started := cpuTime(pid), s3.Lists.Load(), s3.Gets.Load(), time.Now()
	select {
	case f.events <- payload:
	case <-f.exited:
	}
	select {
	case got := <-f.answers:
		used := usage{time.Since(started), cpuTime(pid) - cpu, peakResident(pid), s3.Lists.Load() - lists, s3.Gets.Load() - gets}
		if got.failed {
			return used, fmt.Errorf("the function failed: %s", got.body)
		}
		return used, json.Unmarshal(got.body, result)
	case <-f.exited:
		return usage{}, errors.New("the function died")
	}
}

// audit invokes the function directly for one table.
func (f *function) audit(location string, depth report.Depth) (r report.Report, used usage, err error) {
	used, err = f.invoke(map[string]any{"location": location, "depth": depth}, &r)
	return r, used, err
}

// auditOnce audits a table in a new process.
func (b *bench) auditOnce(ctx context.Context, aws *services, memoryMB int, location string, depth report.Depth) (report.Report, usage, error) {
	f, err := b.startFunction(ctx, aws, memoryMB)
	if err != nil {
		return report.Report{}, usage{}, err
	}
	defer f.stop()
	return f.audit(location, depth)
}
