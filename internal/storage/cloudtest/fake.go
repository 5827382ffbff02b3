// Package cloudtest puts objects where the drivers for GCS and Azure can read them: on the
// emulators, or on fakes, which need only Go and have what the emulators lack.
package cloudtest

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"hudi-sentinel/internal/storage"
)

// Entry is an object, or the blob that stands for a folder.
type Entry struct {
	storage.Object
	Folder bool
}

// Source is the bucket behind a fake.
type Source interface {
	// From yields the entries from a key on, in the order in which the server lists.
	From(key string) iter.Seq[Entry]
	Get(key string) (Entry, []byte, bool)
}

// page returns up to limit entries and folders, and the token that continues.
func page(source Source, prefix, from, token, delimiter, limit string) (entries []Entry, dirs []string, next string) {
	if resumed, _ := hex.DecodeString(token); len(resumed) > 0 {
		from = string(resumed)
	} else if !strings.HasPrefix(from, prefix) && from < prefix {
		from = prefix
	}
	most, _ := strconv.Atoi(limit)
	for entry := range source.From(from) {
		rest, inside := strings.CutPrefix(entry.Key, prefix)
		if !inside {
			break
		}
		child, _, below := strings.Cut(rest, "/")
		dir := prefix + child + "/"
		folded := delimiter != "" && (below || entry.Folder)
		switch {
		case folded && len(dirs) > 0 && dirs[len(dirs)-1] == dir:
		case len(entries)+len(dirs) == most:
			return entries, dirs, hex.EncodeToString([]byte(entry.Key))
		case folded:
			dirs = append(dirs, dir)
		default:
			entries = append(entries, entry)
		}
	}
	return entries, dirs, ""
}

func version(entry Entry) string { return strconv.FormatInt(entry.ModTime.UnixMicro(), 10) }

// GCS answers the JSON API for one bucket. Every object's metadata was updated just now.
func GCS(bucket string, source Source) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		key, ours := strings.CutPrefix(r.URL.Path, "/storage/v1/b/"+bucket+"/o")
		if !ours {
			http.Error(w, `{"error":{"code":404,"message":"The specified bucket does not exist."}}`, http.StatusNotFound)
			return
		}
		if key != "" {
			entry, data, found := source.Get(key[1:])
			if wanted := query.Get("ifGenerationMatch"); !found {
				http.Error(w, "No such object: "+bucket+key, http.StatusNotFound)
			} else if wanted != "" && wanted != version(entry) {
				w.WriteHeader(http.StatusPreconditionFailed)
			} else {
				w.Header().Set("X-Goog-Generation", version(entry))
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
			}
			return
		}
		entries, dirs, next := page(source, query.Get("prefix"), query.Get("startOffset"), query.Get("pageToken"), query.Get("delimiter"), query.Get("maxResults"))
		type item struct {
			Name    string    `json:"name"`
			Size    int64     `json:"size,string"`
			Created time.Time `json:"timeCreated"`
			Updated time.Time `json:"updated,omitzero"`
			Class   string    `json:"storageClass"`
		}
		items, classes := make([]item, len(entries)), [...]string{storage.TierStandard: "STANDARD", storage.TierCostly: "NEARLINE", storage.TierArchived: "ARCHIVE"}
		for i, entry := range entries {
			items[i] = item{Name: entry.Key, Size: entry.Size, Created: entry.ModTime, Class: classes[entry.Tier]}
			if strings.Contains(query.Get("fields"), "updated") {
				items[i].Updated = time.Now()
			}
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"kind": "storage#objects", "items": items, "prefixes": dirs, "nextPageToken": next})
	})
}

// Azure answers the Blob API for one container. It checks no signatures.
func Azure(container string, source Source) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code string) {
			w.Header().Set("X-Ms-Error-Code", code)
			w.WriteHeader(status)
		}
		name, key, _ := strings.Cut(r.URL.Path[1:], "/")
		if name != container {
			refuse(http.StatusNotFound, "ContainerNotFound")
			return
		}
		if r.URL.Query().Get("comp") == "list" {
			listBlobs(w, r, source)
			return
		}
		switch entry, data, found := source.Get(key); {
		case !found:
			refuse(http.StatusNotFound, "BlobNotFound")
		case entry.Archived():
			refuse(http.StatusConflict, "BlobArchived")
		case len(data) == 0 && r.Header.Get("X-Ms-Range") != "":
			refuse(http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
		default:
			if entry.Folder {
				w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
			}
			w.Header().Set("ETag", `"`+version(entry)+`"`)
			r.Header.Set("Range", r.Header.Get("X-Ms-Range"))
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
		}
	})
}

// listBlobs sends every property that Azure does, because decoding them is most of a listing's cost.
func listBlobs(w http.ResponseWriter, r *http.Request, source Source) {
	query := r.URL.Query()
	prefix, from, delimiter := query.Get("prefix"), query.Get("startFrom"), query.Get("delimiter")
	if delimiter != "" && strings.Contains(strings.TrimPrefix(from, prefix), "/") {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	entries, dirs, next := page(source, prefix, from, query.Get("marker"), delimiter, query.Get("maxresults"))
	out := bytes.NewBufferString(xml.Header + "<EnumerationResults><Blobs>")
	tiers := [...]string{storage.TierStandard: "Hot", storage.TierCostly: "Cool", storage.TierArchived: "Archive"}
	for _, entry := range entries {
		out.WriteString("<Blob><Name>")
		_ = xml.EscapeText(out, []byte(entry.Key))
		fmt.Fprintf(out, "</Name><Properties><Creation-Time>Mon, 01 Jan 2024 00:00:00 GMT</Creation-Time><Last-Modified>%s</Last-Modified>"+
			"<Etag>0x8DC0A5C3E1F2B47</Etag><Content-Length>%d</Content-Length><Content-Type>application/octet-stream</Content-Type>"+
			"<Content-Encoding/><Content-Language/><Content-CRC64/><Content-MD5/><Cache-Control/><Content-Disposition/><BlobType>BlockBlob</BlobType>"+
			"<AccessTier>%s</AccessTier><AccessTierInferred>true</AccessTierInferred><LeaseStatus>unlocked</LeaseStatus><LeaseState>available</LeaseState>"+
			"<ServerEncrypted>true</ServerEncrypted></Properties>", entry.ModTime.UTC().Format(http.TimeFormat), entry.Size, tiers[entry.Tier])
		if entry.Folder && query.Get("include") == "metadata" {
			out.WriteString("<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>")
		}
		out.WriteString("<OrMetadata/></Blob>")
	}
	for _, dir := range dirs {
		out.WriteString("<BlobPrefix><Name>")
		_ = xml.EscapeText(out, []byte(dir))
		out.WriteString("</Name></BlobPrefix>")
	}
	out.WriteString("</Blobs><NextMarker>" + next + "</NextMarker></EnumerationResults>")
	w.Header().Set("Content-Type", "application/xml")
	_, _ = out.WriteTo(w)
}
