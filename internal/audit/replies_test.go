package audit_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
	"hudi-sentinel/internal/storage/storagetest"
)

// garbling is a store whose replies pass through garble.
type garbling struct {
	storage.Store
	garble func(key string, data []byte) []byte
}

func (g garbling) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	body, err := g.Store.Open(ctx, key, offset, length)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(g.garble(key, must(io.ReadAll(body))))), nil
}

const proxyPage = "<html><body>Please sign in</body></html>"

// oneReadOfEachKind returns a key for each kind of file that a full audit opens.
func (tb *table) oneReadOfEachKind() []string {
	counter, request := storagetest.Count(tb.Memory), tb.request(report.DepthFull)
	request.Store = counter
	audit.Run(tb.t.Context(), request)
	digits, kinds := regexp.MustCompile(`\d+`), map[string]string{}
	for _, call := range counter.Calls() {
		if kind := digits.ReplaceAllString(call.Key, ""); call.Op == storagetest.OpOpen {
			kinds[kind] = max(kinds[kind], call.Key)
		}
	}
	return slices.Sorted(maps.Values(kinds))
}

func TestOneBadReplyChangesNoVerdict(t *testing.T) {
	for name, garble := range map[string]func([]byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"a page":    func([]byte) []byte { return []byte(proxyPage) },
		"a page of the right size": func(data []byte) []byte {
			return bytes.Repeat([]byte(proxyPage), len(data)/len(proxyPage)+1)[:len(data)]
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachLayout(t, []string{"long-mor-v6", "long-cow-v9"}, func(t *testing.T, tb *table) {
				for _, key := range tb.oneReadOfEachKind() {
					var spoilt atomic.Bool
					request := tb.request(report.DepthFull)
					request.Store = garbling{tb.Memory, func(read string, data []byte) []byte {
						if read == key && !spoilt.Swap(true) {
							return garble(data)
						}
						return data
					}}
					tb.expect(audit.Run(tb.t.Context(), request), report.StatusHealthy)
					equal(t, key+" was spoilt", spoilt.Load(), true)
				}
			})
		})
	}
}

func TestRepliesThatStayBadAreUnknownAndAFileThatIsBadIsDamage(t *testing.T) {
	tb := load(t, "long-cow-v6")
	commit := tb.lastCommit().File().Key
	request := tb.request(report.DepthTimeline)
	request.Store = garbling{tb.Memory, func(key string, data []byte) []byte {
		if key == commit {
			return []byte(proxyPage)
		}
		return data
	}}
	tb.expectUnknown(audit.Run(t.Context(), request), report.FailureUnreadable, "not as long as the listing says")

	tb.put(commit, []byte(proxyPage))
	tb.expect(tb.quick(), report.StatusDamaged, "corrupt-instant critical")
}

func TestABurstOfServerErrorsChangesNoVerdict(t *testing.T) {
	t.Parallel()
	tb, server := load(t, "sound"), s3test.Start(t, "lake")
	server.Upload(tb.Memory, tb.settings.Location)
	request := tb.request(report.DepthTimeline)
	request.Store = server.Store("lake", "sound")
	until := time.Now().Add(time.Second)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		return time.Now().Before(until) && s3test.Refuse(w, http.StatusInternalServerError, "InternalError", "")
	})
	tb.expect(audit.Run(t.Context(), request), report.StatusHealthy)
}
