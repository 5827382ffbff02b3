package trigger

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// MaxRounding is the most that Request.NotBefore lies after an event's own time.
// One second makes up for times that are cut to the second, and one for S3's
// clock running behind the function's.
const MaxRounding = 2 * time.Second

// encoding is how a sender probably wrote a key. S3 notifications are documented
// as form-encoded and EventBridge's are not, but other stores differ on both.
type encoding bool

const (
	likelyEncoded encoding = true
	likelyRaw     encoding = false
)

// keys returns the ways to read the object's key, the likelier first.
func (d objectDetail) keys(likely encoding) ([]string, error) {
	if d.Bucket.Name == "" || d.Object.Key == "" {
		return nil, errors.New("the S3 event lacks its bucket or its key")
	}
	if bucket, err := storage.ParseLocation("s3://" + d.Bucket.Name); err != nil || bucket.Bucket != d.Bucket.Name {
		return nil, errors.New("the S3 event's bucket is not a bucket's name")
	}
	keys := []string{d.Object.Key}
	if decoded, err := url.QueryUnescape(d.Object.Key); err == nil {
		keys = append(keys, decoded)
	}
	if likely == likelyEncoded {
		slices.Reverse(keys)
	}
	return slices.Compact(keys), nil
}

// requests returns the audit that a new object calls for, if any.
func (d objectDetail) requests(eventTime string, likely encoding) (Notification, error) {
	keys, err := d.keys(likely)
	var readings []storage.Location
	for _, key := range keys {
		if table, ok := tableOf(d.Bucket.Name, key); ok && !slices.Contains(readings, table) {
			readings = append(readings, table)
		}
	}
	if len(readings) == 0 {
		return Notification{}, err
	}
	return Notification{Requests: []Request{{Readings: readings, Depth: report.DepthTimeline, NotBefore: surelyAfter(eventTime), FromStorage: true}}}, nil
}

// tableOf returns the table whose state changes with an object: its properties,
// or a completed instant. The first .hoodie of a key is the table's own, so
// the metadata table and the other tables that Hudi nests there never count.
func tableOf(bucket, key string) (storage.Location, bool) {
	root, file, found := strings.Cut("/"+key, "/"+hudi.MetaDir)
	if !found {
		return storage.Location{}, false
	}
	if hudi.MetaDir+file != hudi.PropertiesKey {
		name, ok := timeline.ParseName(strings.TrimPrefix(file, "timeline/"))
		if !ok || name.State != timeline.Completed {
			return storage.Location{}, false
		}
	}
	// A root that does not survive parsing, as with // or .. in it, is no path of Hudi's.
	table, err := storage.ParseLocation(storage.AsTyped("s3://" + bucket + root))
	return table, err == nil && table.String() == "s3://"+bucket+root
}

// surelyAfter rounds an event's time up. A time that cannot be read, or that has
// no zone, gives zero: such an event is never skipped.
func surelyAfter(eventTime string) time.Time {
	at, err := time.Parse(time.RFC3339Nano, eventTime)
	if err != nil || at.Unix() <= 0 {
		return time.Time{}
	}
	return at.UTC().Truncate(time.Second).Add(MaxRounding)
}
