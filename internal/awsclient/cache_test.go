package awsclient

import (
	"context"
	"testing"
	"time"
)

func TestARotatedSecretTakesEffectInAMinute(t *testing.T) {
	now, secret := time.Now(), "old"
	read := CacheSecret(func(context.Context) (string, error) { return secret, nil }, func() time.Time { return now })
	for _, want := range []string{"old", "old", "new"} {
		if got, err := read(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		now, secret = now.Add(30*time.Second), "new"
	}
}
