package report

import (
	"path"
	"strings"
)

// Qualify returns database.table. A name that already starts with its database stays as it is.
func Qualify(database, table string) string {
	if strings.HasPrefix(table, database+".") {
		return table
	}
	return database + "." + table
}

// InFolder qualifies a name by the folder above a table's location, or else by its bucket.
func InFolder(location, table string) string {
	if _, rest, inBucket := strings.Cut(location, "://"); inBucket {
		bucket, below, _ := strings.Cut(rest, "/")
		bucket, _, _ = strings.Cut(bucket, "@") // on Azure, the container without its account
		location = strings.TrimSuffix(bucket+"/"+below, "/")
	}
	if above := path.Dir(location); above != "." && above != "/" {
		location = above
	}
	return Qualify(path.Base(location), table)
}
