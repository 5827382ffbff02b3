package screen

import (
	"strings"
	"testing"
	"time"
)

func TestProgressShowsTheBytesReadAndTheTimeLeft(t *testing.T) {
	var line strings.Builder
	p := (&Screen{Stderr: &line}).StartProgress(1)
	p.width = 100
	for _, c := range []struct {
		keys bool
		done int64
		want string
	}{
		{false, 1 << 30, "Auditing: 1.0 GiB of 4.0 GiB read, about 30 min left"},
		{true, 2 << 30, "Auditing: 2.0 GiB of 4.0 GiB searched for duplicate keys, about 10 min left"},
	} {
		line.Reset()
		p.Verified(0)(c.keys, c.done, 4<<30)
		if p.draw(p.reading.Add(10 * time.Minute)); strings.TrimSpace(line.String()) != c.want {
			t.Errorf("got %q, want %q", line.String(), c.want)
		}
	}
}
