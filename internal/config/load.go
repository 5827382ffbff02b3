package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"hudi-sentinel/internal/storage"
)

// Sources are the places that settings come from. Each may be absent.
type Sources struct {
	File     []byte // YAML or JSON
	FileName string // empty without a file; the file's relative folders start beside it
	Env      func(name string) string
	Flags    *pflag.FlagSet // parsed, after RegisterFlags
}

// Load reads and checks every source. Its error is an *Error. A mistake that
// only keeps one feature from working is no error; see Config.Mistake.
func Load(sources Sources) (*Config, error) {
	found := &problems{}
	file := parseFile(sources.File, cmp.Or(sources.FileName, "config"), found)
	if sources.FileName != "" && trim(string(sources.File)) == "" {
		// More likely a failed export or upload than a wish for the defaults.
		found.add(sources.FileName, "the file is empty; one that is meant to set nothing can hold \"version: 1\"")
	}
	if !strings.Contains(sources.FileName, "://") {
		file.dir = filepath.Dir(sources.FileName)
	}
	snapshot := Snapshot{FileName: sources.FileName, File: sources.File}
	env := environment(snapshot.record(sources.Env)).document(found)
	flags := flagLayer(sources.Flags, found)
	// A value that failed is absent from its layer, and would be missed again below.
	if err := found.err(); err != nil {
		return nil, err
	}

	b := builder{found: found, off: &problems{}, origins: map[storage.Location]string{}, Config: &Config{
		file: file.defaults, env: env.defaults, flags: flags,
		entries: map[storage.Location]layer{},
		named:   map[string]storage.Location{},
		exclude: Patterns{Exclude: slices.Concat(file.exclude, env.exclude)},
	}}
	b.addDiscovery(file)
	b.addDiscovery(env)
	b.addTables(file)
	b.addTables(env)
	b.addTopLevelTable(file.dir)
	b.crossCheck()
	if err := found.err(); err != nil {
		return nil, err
	}
	b.snapshot, b.mistake = snapshot, b.off.err()
	return b.Config, nil
}

// builder turns documents into a Config.
type builder struct {
	*Config
	found, off *problems
	origins    map[storage.Location]string // where each table is listed
}

func (b *builder) addDiscovery(doc document) {
	for _, entry := range doc.discover {
		switch glue := entry.GlueDatabase != ""; {
		case glue == (entry.prefix != ""):
			b.found.add(entry.origin, "an entry of discover takes either prefix or glue_database")
		case glue && entry.MaxDepth > 0:
			b.found.add(entry.origin, "max_depth goes with prefix, and not with glue_database")
		case glue && entry.layer.has("endpoint_url"):
			// A record is found by its server, and only the record knows the table's entry.
			b.found.add(entry.origin, "an entry with glue_database takes no endpoint_url: give it to a prefix or a table")
		case glue:
			b.Discovery = append(b.Discovery, entry.Discovery)
		case entry.GlueCatalogID != "":
			b.found.add(entry.origin, "glue_catalog_id needs glue_database")
		default:
			if root, ok := b.parseLocation(entry.prefix, entry.origin, doc.dir); ok {
				entry.Root, entry.MaxDepth = root, cmp.Or(entry.MaxDepth, DefaultMaxDepth)
				b.Discovery = append(b.Discovery, entry.Discovery)
			}
		}
	}
	slices.SortStableFunc(b.Discovery, func(x, y Discovery) int { return len(x.Root.Path) - len(y.Root.Path) })
}

func (b *builder) addTables(doc document) {
	for _, entry := range doc.tables {
		if !entry.layer.has(keyLocation) && !entry.layer.has(keyPrefix) {
			b.found.add(entry.origin, "this table needs location, or table_prefix with storage_bucket")
			continue
		}
		location, ok := b.locate(entry.layer, stack{b.file, b.env, entry.layer, b.flags}, doc.dir)
		if !ok {
			continue
		}
		// A location alone repeats a table harmlessly; settings would contradict.
		first, repeated := b.origins[location]
		switch {
		case !repeated:
			b.list(location, entry.layer, entry.origin)
		case len(entry.layer) > 1 || !entry.layer.has(keyLocation):
			b.found.add(entry.origin, "%s is already listed at %s", quote(location.String()), first)
		}
	}
}

func (b *builder) list(location storage.Location, entry layer, origin string) {
	b.locations = append(b.locations, location)
	b.entries[location], b.origins[location] = entry, origin
}

// addTopLevelTable lists the table that is given outside any entry, as the
// blueprint gives it. A table_name beside it is that table's alone.
func (b *builder) addTopLevelTable(fileDir string) {
	layers := stack{b.file, b.env, b.flags}
	name, hasName := layers.top(keyTableName)
	b.name = name
	for i, source := range slices.Backward(layers) {
		if !source.has(keyLocation) && !source.has(keyPrefix) {
			continue
		}
		dir := ""
		if i == 0 {
			dir = fileDir
		}
		location, ok := b.locate(source, layers, dir)
		if !ok {
			return
		}
		if !b.Lists(location) {
			b.list(location, layer{}, cmp.Or(source[keyLocation].origin, source[keyPrefix].origin))
		}
		if i == len(layers)-1 {
			b.locations = []storage.Location{location} // a flag outranks the lists
		}
		if hasName && !b.flags.has(keyTableName) {
			if !b.entries[location].has(keyTableName) {
				b.entries[location][keyTableName] = name
			}
			delete(b.file, keyTableName)
			delete(b.env, keyTableName)
			b.name = given{}
		}
		return
	}
	if bucket, ok := layers.top(keyBucket); ok && len(b.locations) == 0 {
		b.found.add(bucket.origin, "storage_bucket needs table_prefix; write / for a table at the bucket's root")
	}
}

// locate reads the location that source gives, taking storage_bucket from any layer.
func (b *builder) locate(source layer, layers stack, dir string) (storage.Location, bool) {
	if location, ok := source[keyLocation]; ok {
		return b.parseLocation(location.raw, location.origin, dir)
	}
	prefix := source[keyPrefix]
	bucket, ok := layers.top(keyBucket)
	name := strings.Trim(locationPattern(bucket.raw), "/")
	switch {
	case !ok:
		b.found.add(prefix.origin, "table_prefix needs storage_bucket")
	case strings.Contains(prefix.raw, "://"):
		b.found.add(prefix.origin, "table_prefix %s is a whole location: give it as location", quote(prefix.raw))
	case name == "" || strings.Contains(name, "/"):
		b.found.add(bucket.origin, "storage_bucket %s is not a bucket's name: the path belongs in table_prefix", quote(bucket.raw))
	default:
		scheme := storage.S3
		if location, err := storage.ParseLocation(bucket.raw); err == nil && !location.IsLocal() {
			scheme = location.Scheme
		}
		return b.parseLocation(string(scheme)+"://"+name+"/"+strings.Trim(prefix.raw, "/"), prefix.origin, "")
	}
	return storage.Location{}, false
}

func (b *builder) parseLocation(raw, origin, dir string) (storage.Location, bool) {
	if dir != "" && !strings.Contains(raw, ":") && !filepath.IsAbs(raw) && !strings.ContainsAny(raw[:1], `/\~"'`) {
		raw = filepath.Join(dir, raw)
	}
	location, err := storage.ParseLocation(raw)
	if err != nil {
		b.found.add(origin, "%v", err)
	}
	return location, err == nil
}

// crossCheck finds what is wrong only once every source is known.
func (b *builder) crossCheck() {
	for _, location := range b.locations {
		b.stackFor(location).check(" for "+quote(location.String()), b.found, b.off)
		name, ok := b.entries[location][keyTableName]
		if !ok {
			continue
		}
		if other, taken := b.named[name.raw]; taken {
			b.found.add(name.origin, "table_name %s is already the name of the table at %s", quote(name.raw), b.origins[other])
		}
		b.named[name.raw] = location
	}
	for _, d := range b.Discovery {
		layers := b.stackFor(d.Root)
		if d.GlueDatabase != "" {
			layers = stack{b.file, b.env, d.layer, b.flags}
		}
		layers.check(" for "+quote(d.String()), b.found, b.off)
	}
	if entry, set := (stack{b.file, b.env}).top(keyGlueTable); set && (len(b.locations) > 1 || len(b.Discovery) > 0) {
		b.found.add(entry.origin, "glue_table here would give every table one entry: move it into the table's own")
	}
	if len(b.locations)+len(b.Discovery) == 0 {
		stack{b.file, b.env, b.flags}.check("", b.found, b.off)
	}
	if b.name.raw == "" {
		return
	}
	switch {
	case len(b.locations) == 1 && len(b.Discovery) == 0:
		b.named[b.name.raw] = b.locations[0]
	case len(b.locations)+len(b.Discovery) > 0 && !b.flags.has(keyTableName):
		b.found.add(b.name.origin, "table_name here would name every table alike: move it into the table's entry")
	}
}
