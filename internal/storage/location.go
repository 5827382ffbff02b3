package storage

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// Scheme is a kind of storage. Each has a driver in package lake.
type Scheme string

// The schemes, as a location spells them.
const (
	Local Scheme = "" // a folder of this machine
	S3    Scheme = "s3"
	GCS   Scheme = "gs"
	Azure Scheme = "abfss" // Blob Storage and ADLS Gen2
)

// hadoopSchemes lists each scheme of buckets with Hadoop's names for it, the usual one first.
var hadoopSchemes = map[Scheme][]string{S3: {"s3a", "s3", "s3n"}, GCS: {"gs"}, Azure: {"abfss", "abfs", "wasbs", "wasb"}}

// otherSchemes are what tools other than Hadoop write.
var otherSchemes = map[string]Scheme{"gcs": GCS, "az": Azure, "azure": Azure, "azblob": Azure}

// Location is the canonical address of a table or of a folder above tables.
// Two spellings of one place parse to equal values.
type Location struct {
	Scheme Scheme
	Bucket string // empty for a local folder; on Azure, container@account.dfs.core.windows.net
	Path   string // a key prefix without outer slashes, or an absolute folder
}

// IsLocal reports whether the location is a folder of this machine.
func (l Location) IsLocal() bool { return l.Scheme == Local }

// IsS3 is for what only S3 can do. For "not a folder", use IsLocal.
func (l Location) IsS3() bool { return l.Scheme == S3 }

// SameStore reports whether both locations are in one bucket, or both are local.
func (l Location) SameStore(other Location) bool {
	return l.Scheme == other.Scheme && l.Bucket == other.Bucket
}

// HasAuthority reports whether what follows the two slashes of a Hadoop URI names the location's bucket.
func (l Location) HasAuthority(authority string) bool {
	if l.Scheme == Azure {
		authority = azureBucket(authority)
	}
	return authority == l.Bucket
}

// String returns scheme://bucket/prefix or the absolute folder, with no trailing
// slash. Stored keys are made of it, and ParseCanonical reads it back.
func (l Location) String() string {
	if l.IsLocal() {
		return filepath.ToSlash(l.Path)
	}
	return string(l.Scheme) + "://" + l.WithoutScheme()
}

// WithoutScheme returns bucket/prefix, or the absolute folder.
func (l Location) WithoutScheme() string {
	if l.IsLocal() {
		return filepath.ToSlash(l.Path)
	}
	return strings.TrimSuffix(l.Bucket+"/"+l.Path, "/")
}

// HadoopURI is the location as Spark needs it. A folder gets a scheme too, or a
// cluster's Spark would look for it on HDFS.
func (l Location) HadoopURI() string {
	if l.IsLocal() {
		return "file:///" + strings.TrimPrefix(l.String(), "/")
	}
	return hadoopSchemes[l.Scheme][0] + "://" + l.WithoutScheme()
}

// ParseCanonical is the exact inverse of String, for text that the product wrote.
// It refuses any other spelling. What people type goes to ParseLocation.
func ParseCanonical(text string) (Location, error) {
	location := Location{Path: filepath.Clean(filepath.FromSlash(text))}
	sound := filepath.IsAbs(location.Path)
	if scheme, rest, _ := strings.Cut(text, "://"); hadoopSchemes[Scheme(scheme)] != nil {
		bucket, prefix, _ := strings.Cut(rest, "/")
		location, sound = Location{Scheme: Scheme(scheme), Bucket: bucket}.Join(prefix), bucketPattern.MatchString(bucket)
		if location.Scheme == Azure {
			sound = bucket != "" && azureBucket(bucket) == bucket
		}
	}
	if !sound || location.String() != text || strings.Contains("/"+filepath.ToSlash(location.Path)+"/", "/.hoodie/") {
		return Location{}, fmt.Errorf("%.200q is not a location as hudi-sentinel writes one", text)
	}
	return location, nil
}

// AsTyped spells a canonical location for a person or a script to pass back. A
// slash keeps ParseLocation from trimming a space that ends its name.
func AsTyped(canonical string) string {
	if strings.TrimSpace(canonical) != canonical {
		return canonical + "/"
	}
	return canonical
}

// Contains reports whether other is this location or lies below it. It compares
// whole folder names, so orders does not contain orders_v2. The zero Location
// contains nothing.
func (l Location) Contains(other Location) bool {
	if !l.SameStore(other) || l == (Location{}) {
		return false
	}
	if l.Path == "" || l.Path == other.Path {
		return true
	}
	separator := "/"
	if l.IsLocal() {
		separator = string(filepath.Separator)
	}
	return strings.HasPrefix(other.Path, strings.TrimSuffix(l.Path, separator)+separator)
}

// Join returns the location of rel, a slash-separated path below this one.
// The result never lies outside l, whatever rel holds.
func (l Location) Join(rel string) Location {
	rel = path.Clean("/" + rel)
	if l.IsLocal() {
		l.Path = filepath.Join(l.Path, filepath.Clean(filepath.FromSlash(rel)))
	} else {
		l.Path = strings.Trim(l.Path+rel, "/")
	}
	return l
}

// Parent returns the folder above, or l itself at the top of a bucket or file system.
func (l Location) Parent() Location {
	if l.IsLocal() {
		l.Path = filepath.Dir(l.Path)
	} else {
		l.Path = strings.TrimPrefix(path.Dir("/"+l.Path), "/")
	}
	return l
}
