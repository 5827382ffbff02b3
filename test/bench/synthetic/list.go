package synthetic

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
)

const pageKeys = 1000

// page is the entries of one answer, in XML.
type page struct {
	xml     []byte
	entries int
	encoded bool
}

var pages = sync.Pool{New: func() any { return &page{} }}

// list answers as AWS does, with every field that it sends by default.
func (s *Server) list(w http.ResponseWriter, query url.Values, due time.Time) {
	p := pages.Get().(*page)
	defer pages.Put(p)
	p.xml, p.entries, p.encoded = p.xml[:0], 0, query.Get("encoding-type") == "url"
	prefix, after := query.Get("prefix"), query.Get("start-after")
	if token, err := hex.DecodeString(query.Get("continuation-token")); err == nil && len(token) > 0 {
		after = string(token)
	}
	if after < prefix {
		after = justBefore(prefix) // which may itself be a key
	}
	limit, err := strconv.Atoi(query.Get("max-keys"))
	if err != nil || limit > pageKeys {
		limit = pageKeys
	}
	last, truncated := s.fill(p, prefix, after, query.Get("delimiter") == "/", limit)

	head := []byte(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">`)
	head = p.appendKey(append(head, "<Name>"+Bucket+"</Name><Prefix>"...), []byte(prefix))
	head = fmt.Appendf(head, "</Prefix><KeyCount>%d</KeyCount><MaxKeys>%d</MaxKeys><IsTruncated>%t</IsTruncated>", p.entries, limit, truncated)
	if truncated {
		head = fmt.Appendf(head, "<NextContinuationToken>%x</NextContinuationToken>", last)
	}
	if p.encoded {
		head = append(head, "<EncodingType>url</EncodingType>"...)
	}
	p.xml = append(p.xml, "</ListBucketResult>"...)
	time.Sleep(time.Until(due))
	w.Header().Set("Content-Type", "application/xml")
	w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(p.xml)))
	_, _ = w.Write(head)
	_, _ = w.Write(p.xml)
}

func justBefore(key string) string { return key[:len(key)-1] + string(key[len(key)-1]-1) + "\xff" }

// fill returns the key to continue after, and whether more follows.
func (s *Server) fill(p *page, prefix, after string, shallow bool, limit int) (last []byte, truncated bool) {
	last = []byte(after)
	for seek := true; seek; {
		seek = false
		for entry := range s.after(string(last)) {
			if len(entry.Key) < len(prefix) || string(entry.Key[:len(prefix)]) != prefix {
				break
			}
			if p.entries == limit {
				return last, true
			}
			p.entries++
			if shallow {
				if slash := bytes.IndexByte(entry.Key[len(prefix):], '/'); slash >= 0 {
					dir := entry.Key[:len(prefix)+slash+1]
					p.xml = append(p.appendKey(append(p.xml, "<CommonPrefixes><Prefix>"...), dir), "</Prefix></CommonPrefixes>"...)
					last, seek = append(append(last[:0], dir...), 0xff), true
					break
				}
			}
			p.addObject(entry)
			last = append(last[:0], entry.Key...)
		}
	}
	return last, false
}

func (p *page) addObject(entry Entry) {
	xml := append(p.appendKey(append(p.xml, "<Contents><Key>"...), entry.Key), "</Key><LastModified>"...)
	xml = entry.ModTime.UTC().AppendFormat(xml, time.RFC3339)
	xml = append(xml[:len(xml)-1], ".000Z</LastModified><ETag>&quot;781e5e245d69b566979b86e28d23f2c7-2&quot;</ETag>"+
		"<ChecksumAlgorithm>CRC64NVME</ChecksumAlgorithm><ChecksumType>FULL_OBJECT</ChecksumType><Size>"...)
	p.xml = append(strconv.AppendInt(xml, entry.Size, 10), "</Size><StorageClass>STANDARD</StorageClass></Contents>"...)
}

// appendKey encodes =, the only character in these tables' keys that needs it.
func (p *page) appendKey(xml, key []byte) []byte {
	for p.encoded {
		i := bytes.IndexByte(key, '=')
		if i < 0 {
			break
		}
		xml, key = append(append(xml, key[:i]...), "%3D"...), key[i+1:]
	}
	return append(xml, key...)
}
