package handler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/kv/kvtest"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/trigger"
)

const lambdaTimeout = 900 * time.Second

var errInjected = errors.New("injected fault")

// world is the handler with the real pipeline and real tables, around a bucket,
// store, topic and queue in memory. Its clock is synctest's.
type world struct {
	*testing.T
	bucket  *storagetest.Memory
	backend *kvtest.Memory
	deps    Dependencies
	config  string
	// onRead sees every request to the lake first, with the whole key.
	onRead func(ctx context.Context, call storagetest.Call) error
	// onCommit sees the key of every write to the store first.
	onCommit func(key string) error

	mu     sync.Mutex
	opened []storage.Location
	alerts []alert.Message
	queue  []string
	later  []heldBack
	output []string
}

// inWorld runs a test in a stack whose scope is s3://lake/dw.
func inWorld(t *testing.T, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, bucket: storagetest.NewMemory(), backend: kvtest.NewMemory()}
		w.deps = Dependencies{
			Deployment: config.Deployment{StackName: "test", Scope: []storage.Location{at("dw")}, WebhookAuth: config.WebhookOff},
			Config: func(context.Context) (*config.Config, error) {
				return config.Load(config.Sources{File: []byte(cmp.Or(w.config, "version: 1")), FileName: "s3://ops/c.yaml"})
			},
			Open: w.open, Backend: backend{w.backend, w}, Publisher: w, Send: w.send, SendLater: w.sendLater, Output: w, Now: time.Now,
		}
		test(w)
	})
}

func at(path string) storage.Location {
	return storage.Location{Scheme: storage.S3, Bucket: "lake", Path: path}
}

// upload copies a bundled table under a name of its own, and moves the clock to
// five hours after the table was written.
func (w *world) upload(fixture, path string) {
	source := storagetest.Copy(w, folder.New(fixturetest.Table(w, fixture, time.Time{})))
	for _, object := range source.Objects("") {
		data, err := storage.ReadAll(w.Context(), source, object.Key, object.Size)
		if err != nil {
			w.Fatal(err)
		}
		if strings.HasSuffix(object.Key, "hoodie.properties") {
			data = rename(data, path[strings.LastIndex(path, "/")+1:])
		}
		w.bucket.Put(path+"/"+object.Key, data, object.ModTime)
		time.Sleep(time.Until(object.ModTime.Add(5 * time.Hour)))
	}
}

func (w *world) remove(path string) {
	for _, object := range w.bucket.Objects(path + "/") {
		w.bucket.Delete(object.Key)
	}
}

func (w *world) open(ctx context.Context, settings config.Settings) (storage.Store, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened = append(w.opened, settings.Location)
	return storage.Sub(storagetest.Intercept(w.bucket, func(call storagetest.Call) error {
		if w.onRead == nil {
			return nil
		}
		return w.onRead(ctx, call)
	}), settings.Location.Path+"/"), nil
}

func (w *world) Publish(_ context.Context, m alert.Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.alerts = append(w.alerts, m)
	return nil
}

func (w *world) send(_ context.Context, bodies []string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, bodies...)
	return nil
}

type heldBack struct {
	body string
	due  time.Time
}

func (w *world) sendLater(_ context.Context, body string, delay time.Duration) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.later = append(w.later, heldBack{body, time.Now().Add(delay)})
	return nil
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.output = append(w.output, string(line))
	return len(line), nil
}

type backend struct {
	kv.Backend
	w *world
}

func (b backend) Commit(ctx context.Context, now time.Time, items ...kv.Item) error {
	for _, item := range items {
		if b.w.onCommit != nil {
			if err := b.w.onCommit(item.Key); err != nil {
				return err
			}
		}
	}
	return b.Backend.Commit(ctx, now, items...)
}

// invoke calls a cold function, and fails the test if Lambda would have killed it.
func (w *world) invoke(payload any) (any, error) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), lambdaTimeout)
	defer cancel()
	time.Sleep(time.Millisecond)
	result, err := New(w.deps).Handle(ctx, json.RawMessage(encode(payload)))
	if ctx.Err() != nil {
		w.Error("the invocation ran into its timeout")
	}
	return result, err
}

func (w *world) mustInvoke(payload any) any {
	w.Helper()
	result, err := w.invoke(payload)
	if err != nil {
		w.Fatal(err)
	}
	return result
}

// deliver sends one SQS batch and returns the places of the messages that failed.
func (w *world) deliver(bodies ...string) string {
	w.Helper()
	var records []js
	for i, body := range bodies {
		records = append(records, js{"eventSource": "aws:sqs", "messageId": fmt.Sprint(i), "body": body})
	}
	var failed []string
	for _, failure := range w.mustInvoke(js{"Records": records}).(events.SQSEventResponse).BatchItemFailures {
		failed = append(failed, failure.ItemIdentifier)
	}
	return strings.Join(failed, " ")
}

// drain delivers the schedule's queue as the stack does, one message at a time.
func (w *world) drain() {
	w.Helper()
	for len(w.queue) > 0 {
		body := w.queue[0]
		w.queue = w.queue[1:]
		if w.deliver(body) != "" {
			w.Fatalf("%s failed", body)
		}
	}
}

// queued empties the schedule's queue and returns the tables in it.
func (w *world) queued() string {
	var paths []string
	for _, body := range w.queue {
		event, err := trigger.Decode([]byte(body))
		if err != nil {
			w.Fatal(err)
		}
		paths = append(paths, event.(trigger.Request).Readings[0].Path)
	}
	w.queue = nil
	return strings.Join(paths, " ")
}

// heard returns the transitions of the alerts since it was last called.
func (w *world) heard() string {
	var transitions []string
	for _, m := range w.alerts {
		transitions = append(transitions, m.Transition)
	}
	w.alerts = nil
	return strings.Join(transitions, " ")
}

// lines counts the log lines and metrics that hold text.
func (w *world) lines(text string) (count int) {
	for _, line := range w.output {
		if strings.Contains(line, text) {
			count++
		}
	}
	return count
}

func (w *world) audits() int { return w.lines(`"Audits":1`) }

func (w *world) state(path string) health.State {
	state, err := health.NewStore(w.backend).Load(w.Context(), at(path).String())
	if err != nil {
		w.Fatal(err)
	}
	return state
}

func (w *world) status(path string) report.Status { return w.state(path).Merged.Status }

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

type js = map[string]any

func encode(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// created is the event for an object written now, with EventBridge's whole seconds.
func created(key string) string {
	return encode(js{"source": "aws.s3", "detail-type": "Object Created", "time": time.Now().UTC().Format(time.RFC3339),
		"detail": js{"bucket": js{"name": "lake"}, "object": js{"key": key}}})
}

func committed(path string) string { return created(path + "/.hoodie/timeline/1_2.commit") }

// rename changes the name in hoodie.properties, and the checksum that covers it.
func rename(properties []byte, name string) []byte {
	kept := regexp.MustCompile(`(?m)^hoodie\.(table\.name|database\.name|table\.checksum)=.*\n`).ReplaceAll(properties, nil)
	return fmt.Appendf(kept, "hoodie.table.name=%s\nhoodie.table.checksum=%d\n", name, crc32.ChecksumIEEE([]byte("."+name)))
}
