// Package lake opens the storage of a table from its settings, for reading. Each
// program registers the drivers that it needs, and so links no other's SDK.
package lake

import (
	"context"
	"fmt"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/folder"
)

// Opener returns the store rooted at settings.Location. Every call starts a rate
// limit of its own, so open once for each audit. It is safe for concurrent use.
type Opener func(ctx context.Context, settings config.Settings) (storage.Store, error)

// Drivers holds the Opener of each scheme that a program can read.
type Drivers map[storage.Scheme]Opener

// Open is the Opener of all the registered schemes.
func (d Drivers) Open(ctx context.Context, settings config.Settings) (storage.Store, error) {
	switch open := d[settings.Location.Scheme]; {
	case settings.Location == storage.Location{}:
		return nil, fmt.Errorf("the table %q has no location", settings.TableName)
	case open == nil:
		return nil, fmt.Errorf("this program has no driver for the storage of %s", settings.Location)
	default:
		return open(ctx, settings)
	}
}

// OpenFolder is the driver of storage.Local.
func OpenFolder(_ context.Context, settings config.Settings) (storage.Store, error) {
	return folder.New(settings.Location.Path), nil
}
