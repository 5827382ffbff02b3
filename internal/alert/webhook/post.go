package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	// A burst of alerts must wait its turn, at about one a second. Other faults
	// are left sooner to whoever retries.
	maxThrottled = 30
	maxFaults    = 3
	maxWait      = 2 * time.Minute
	maxBackoff   = 40 * time.Second
)

// ErrRefused marks a destination that will not take the message however often it is sent.
var ErrRefused = errors.New("refused")

var client = &http.Client{
	Timeout: requestTimeout,
	// Slack answers an unknown webhook with a redirect to a page that says 200.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Post sends a value as JSON, and waits and retries for as long as ctx has time.
func (c *Client) Post(ctx context.Context, url string, value any) (err error) {
	defer func() {
		if err != nil {
			c.forgetSecret()
		}
	}()
	if err := CheckURL(url); err != nil {
		return fmt.Errorf("%w: the destination %w", ErrRefused, err)
	}
	body, err := json.Marshal(value)
	if err = cmp.Or(err, c.resting(url)); err != nil {
		return err
	}
	for throttled, faults := 0, 0; ; {
		wait, err := attempt(ctx, url, body)
		switch {
		case err == nil || errors.Is(err, ErrRefused):
			return err
		case wait > 0:
			// Every alert of a burst has a function of its own, all told to wait alike.
			wait = max(wait, min(time.Second<<throttled, maxBackoff))
			throttled++
		default:
			faults++
			wait = time.Duration(faults) * time.Second
		}
		// Jitter parts the functions that were throttled together.
		wait += rand.N(min(wait, maxBackoff) / 2) //nolint:gosec // Jitter needs no secrecy.
		deadline, bounded := ctx.Deadline()
		late := wait > maxWait || bounded && time.Until(deadline) < wait+time.Second
		if late || throttled >= maxThrottled || faults >= maxFaults || c.Sleep(ctx, wait) != nil {
			if throttled == 0 {
				c.rest(url, err)
			}
			return err
		}
	}
}

// errorWord is how Slack names a refusal. Any other body could echo the URL or the key.
var errorWord = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,6}$`)

// attempt returns a positive wait if the service asks for one.
func attempt(ctx context.Context, url string, body []byte) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, fmt.Errorf("%w: the destination is not a URL", ErrRefused)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return 0, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	status := "HTTP " + strconv.Itoa(response.StatusCode)
	if word, _ := io.ReadAll(io.LimitReader(response.Body, 80)); errorWord.Match(word) && !strings.Contains(url+string(body), string(word)) {
		status += " " + string(word)
	}
	switch code := response.StatusCode; {
	case code/100 == 2:
		return 0, nil
	case code == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return time.Duration(min(max(seconds, 1), 3600)) * time.Second, errors.New("rate limited: " + status)
	case code >= 500 || code == http.StatusRequestTimeout:
		return 0, errors.New(status)
	default:
		return 0, fmt.Errorf("%w: %s", ErrRefused, status)
	}
}

// withoutURL words a transport error afresh, since net/http's quote the URL.
func withoutURL(err error) error {
	var (
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		errno       syscall.Errno
		timeout     net.Error
	)
	switch {
	case errors.As(err, &dns):
		return errors.New("its host name does not resolve")
	case errors.As(err, &certificate):
		return errors.New("its certificate is not trusted")
	case errors.As(err, &errno):
		return errno
	case errors.As(err, &timeout) && timeout.Timeout():
		return errors.New("no answer in time")
	default:
		return errors.New("the connection failed")
	}
}
