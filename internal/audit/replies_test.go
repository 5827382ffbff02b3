package audit_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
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

func TestOneBadReplyChangesNoVerdict(t *testing.T) {
	for name, garble := range map[string]func([]byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)/2] },
		"a page":    func([]byte) []byte { return []byte(proxyPage) },
		"a page of the right size": func(data []byte) []byte {
			return bytes.Repeat([]byte(proxyPage), len(data)/len(proxyPage)+1)[:len(data)]
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachLayout(t, []string{"long-mor-v6", "long-cow-v9"}, func(_ *testing.T, tb *table) {
				for at, calls := int64(1), new(atomic.Int64); at == 1 || calls.Swap(0) >= at; at++ {
					request := tb.request(report.DepthFull)
					request.Store = garbling{tb.Memory, func(_ string, data []byte) []byte {
						if calls.Add(1) == at {
							return garble(data)
						}
						return data
					}}
					tb.expect(audit.Run(tb.t.Context(), request), report.StatusHealthy)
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
