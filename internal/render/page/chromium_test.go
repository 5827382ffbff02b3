//go:build e2e && unix

package page_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// chromium is headless, and speaks the DevTools protocol on a pipe, so that it opens
// no port. Starting it costs more than most tests, so they take turns with one.
var chromium struct {
	commands *os.File
	replies  *bufio.Reader
	lastID   int
	stop     func()
}

func TestMain(m *testing.M) {
	if m.Run(); chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(t testing.TB) {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("this test needs chromium on the PATH; Debian's package has that name")
	}
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // it outlives the test
	check(t, err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--no-first-run", "--disable-gpu", "--hide-scrollbars",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	process := exec.Command(program, args...)
	process.ExtraFiles = []*os.File{theirCommands, theirReplies}
	check(t, process.Start())
	check(t, theirCommands.Close())
	check(t, theirReplies.Close())
	chromium.commands, chromium.replies = commands, bufio.NewReader(replies)
	chromium.stop = func() {
		_ = commands.Close() // Chromium exits when its pipe closes
		_ = process.Wait()
		_ = os.RemoveAll(profile)
	}
}

// browser drives one tab.
type browser struct {
	t       testing.TB
	session string
	// Requests and Complaints are what the page asked for and what it logged or threw.
	Requests, Complaints []string
	loaded               bool
}

func startBrowser(t testing.TB) *browser {
	t.Helper()
	if chromium.stop == nil {
		startChromium(t)
	}
	b := &browser{t: t}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", param("url", "about:blank"), &tab)
	t.Cleanup(func() { (&browser{t: t}).call("Target.closeTarget", param("targetId", tab.TargetID), nil) })
	b.call("Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", param("enabled", true), nil)
	t.Cleanup(func() {
		if len(b.Complaints) > 0 || len(b.Requests) > 1 {
			t.Errorf("complaints %q, requests %q", b.Complaints, b.Requests)
		}
	})
	return b
}

func param(name string, value any) map[string]any { return map[string]any{name: value} }

type message struct {
	ID                    int
	Method, SessionID     string
	Params, Result, Error json.RawMessage
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.t.Helper()
	chromium.lastID++
	command := map[string]any{"id": chromium.lastID, "method": method}
	if params != nil {
		command["params"] = params
	}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	encoded, err := json.Marshal(command)
	check(b.t, err)
	_, err = chromium.commands.Write(append(encoded, 0))
	check(b.t, err)
	reply := b.receive()
	for reply.ID != chromium.lastID {
		reply = b.receive()
	}
	if reply.Error != nil {
		b.t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		check(b.t, json.Unmarshal(reply.Result, result))
	}
}

func (b *browser) receive() message {
	b.t.Helper()
	line, err := chromium.replies.ReadBytes(0)
	check(b.t, err)
	var m message
	check(b.t, json.Unmarshal(line[:len(line)-1], &m))
	if m.SessionID != b.session { // the last words of an earlier tab
		return m
	}
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		var sent struct{ Request struct{ URL string } }
		check(b.t, json.Unmarshal(m.Params, &sent))
		if !strings.HasPrefix(sent.Request.URL, "data:") { // the browser's own widgets
			b.Requests = append(b.Requests, sent.Request.URL)
		}
	case "Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled":
		b.Complaints = append(b.Complaints, string(m.Params))
	case "Page.javascriptDialogOpening":
		b.t.Fatalf("the page opened a dialog: %s", m.Params)
	}
	return m
}

func (b *browser) open(file string) {
	b.t.Helper()
	b.load("Page.navigate", param("url", "file://"+file))
}

func (b *browser) reload() {
	b.t.Helper()
	b.load("Page.reload", nil)
}

// load returns once the page's script has drawn the fleet.
func (b *browser) load(method string, params map[string]any) {
	b.t.Helper()
	b.loaded, b.Requests = false, b.Requests[min(len(b.Requests), 1):] // the first was the page itself
	b.call(method, params, nil)
	for !b.loaded {
		b.receive()
	}
	b.eval(`new Promise((done, fail) => {
		setTimeout(fail, 60000, "the script drew nothing");
		(function wait() { document.getElementById("app").hidden ? setTimeout(wait, 10) : done() })();
	})`)
}

// follow goes to a fragment, or with "back" to the one before.
func (b *browser) follow(fragment string) {
	b.t.Helper()
	step := "location.hash = `" + fragment + "`"
	if fragment == "back" {
		step = "history.back()"
	}
	b.eval(`new Promise(done => { addEventListener("hashchange", done); ` + step + ` })`)
}

func (b *browser) screen(width, height int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", param("features", []any{map[string]string{"name": "prefers-color-scheme", "value": scheme}}), nil)
}

// eval returns the value of a JavaScript expression, as JSON.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return string(reply.Result.Value)
}

func (b *browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %s, want %s", expression, got, want)
	}
}

// expectText compares what an element shows, with one space for any run of them.
func (b *browser) expectText(selector, want string) {
	b.t.Helper()
	var got string
	check(b.t, json.Unmarshal([]byte(b.eval("document.querySelector(`"+selector+"`).innerText")), &got))
	if got = strings.Join(strings.Fields(got), " "); got != want {
		b.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// settle waits for what the page does in its next frame.
func (b *browser) settle() {
	b.t.Helper()
	b.eval(`new Promise(done => requestAnimationFrame(() => setTimeout(done)))`)
}

// click presses the mouse where an element is drawn, so a covered one fails.
func (b *browser) click(selector string) {
	b.t.Helper()
	var at struct{ X, Y float64 }
	check(b.t, json.Unmarshal([]byte(b.eval("{ const e = document.querySelector(`"+selector+"`); if (!e.closest('nav') || scrollY > 0 && innerWidth < 1100) e.scrollIntoView({block: 'center'});"+
		"const box = e.getBoundingClientRect(); ({x: box.x + box.width / 2, y: box.y + box.height / 2}) }")), &at))
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
	}
	b.settle()
}

func (b *browser) press(key string) {
	b.t.Helper()
	event := map[string]any{"type": "keyDown", "key": key}
	switch key {
	case "Shift+Tab":
		event["key"], event["windowsVirtualKeyCode"], event["modifiers"] = "Tab", 9, 8
	case "Escape":
		event["windowsVirtualKeyCode"] = 27
	case "Enter":
		event["windowsVirtualKeyCode"], event["text"] = 13, "\r"
	}
	b.call("Input.dispatchKeyEvent", event, nil)
	b.settle()
}

func (b *browser) write(text string) {
	b.t.Helper()
	b.call("Input.insertText", param("text", text), nil)
}

// screenshot saves the screen if HUDI_SENTINEL_SCREENSHOTS names a folder.
func (b *browser) screenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("HUDI_SENTINEL_SCREENSHOTS"); dir != "" {
		var image struct{ Data []byte }
		b.call("Page.captureScreenshot", nil, &image)
		check(b.t, os.MkdirAll(dir, 0o755))
		check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), image.Data, 0o644))
	}
}
