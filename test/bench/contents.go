package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// keyedTable is a table in a folder whose files hold rows. It is kept between runs.
type keyedTable struct {
	codec       string
	files, rows int // rows of each file
	shape       string
}

func (b *bench) folderOf(ctx context.Context, t keyedTable) (string, error) {
	folder := filepath.Join(b.dir, "tables", fmt.Sprintf("%s-%s-%dx%d", t.shape, t.codec, t.files, t.rows))
	if commits, _ := filepath.Glob(filepath.Join(folder, ".hoodie", "*.commit")); len(commits) > 0 {
		return folder, nil
	}
	_, _, err := b.measure(ctx, b.python, "test/bench/baselines/keyed_table.py", folder, t.codec, strconv.Itoa(t.files), strconv.Itoa(t.rows), t.shape)
	if err != nil {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return folder, err
}

// contents measures verify beside two readers of the same files, and then its memory.
func (b *bench) contents(ctx context.Context) error {
	if b.python == "" {
		return errors.New("it needs -python, to write its tables")
	}
	heading("Reading every page", "", "Time", "Against the faster reader", "CPU", "Peak resident")
	for _, codec := range []string{"gzip", "zstd"} {
		if err := b.compareReaders(ctx, keyedTable{codec, 4, 1_000_000, "wide"}); err != nil {
			return err
		}
	}
	heading("Large tables", "", "Time", "CPU", "Peak resident")
	for _, c := range []struct {
		name  string
		table keyedTable
	}{
		{"One file", keyedTable{"zstd", 1, 15_500_000, "wide"}},
		{"One partition", keyedTable{"zstd", 20, 5_000_000, "keys"}},
	} {
		used, verified, err := b.verify(ctx, c.table, "auto", 1)
		if err != nil {
			return err
		}
		row(fmt.Sprintf("%s: %s, %s", c.name, render.Bytes(verified.Bytes), render.Count(verified.Rows, "row")), seconds(used.wall), seconds(used.cpu), mebibytes(used.peak))
	}
	return nil
}

func (b *bench) compareReaders(ctx context.Context, table keyedTable) error {
	folder, err := b.folderOf(ctx, table)
	if err != nil {
		return err
	}
	var fastest time.Duration
	for _, reader := range []string{"pyarrow", "duckdb"} {
		used, err := median(b.repeats, func() (usage, error) {
			used, output, err := b.measure(ctx, b.python, "test/bench/baselines/full_read.py", reader, folder)
			var rows int
			var took float64 // without Python's start
			if _, scanErr := fmt.Sscan(string(output), &rows, &took); err == nil && (scanErr != nil || rows != table.files*table.rows) {
				err = fmt.Errorf("%s printed %q", reader, output)
			}
			used.wall = time.Duration(took * float64(time.Second))
			return used, err
		})
		if err != nil {
			return err
		}
		if row(table.codec+", "+reader, seconds(used.wall), "", seconds(used.cpu), mebibytes(used.peak)); fastest == 0 || used.wall < fastest {
			fastest = used.wall
		}
	}
	for _, uniqueKeys := range []string{"off", "auto"} {
		used, verified, err := b.verify(ctx, table, uniqueKeys, b.repeats)
		if err != nil {
			return err
		}
		row(fmt.Sprintf("%s, `verify` of %s with `unique_keys` %s", table.codec, render.Bytes(verified.Bytes), uniqueKeys),
			seconds(used.wall), fmt.Sprintf("%.1f×", fastest.Seconds()/used.wall.Seconds()), seconds(used.cpu), mebibytes(used.peak))
	}
	return nil
}

func (b *bench) verify(ctx context.Context, table keyedTable, uniqueKeys string, repeats int) (used usage, verified report.Verified, err error) {
	folder, err := b.folderOf(ctx, table)
	if err != nil {
		return used, verified, err
	}
	used, err = median(repeats, func() (usage, error) {
		used, output, err := b.measure(ctx, b.program("hudi-sentinel"), "verify", "--format", "json", "--unique-keys", uniqueKeys, folder)
		var r report.Report
		if err == nil {
			err = json.Unmarshal(output, &r)
		}
		if err == nil {
			err = checkReport(r, table.files)
		}
		if err != nil {
			return used, err
		}
		rows := int64(table.files * table.rows)
		if verified = *r.Verified; verified.Rows != rows || uniqueKeys != "off" && verified.Keys != rows {
			return used, fmt.Errorf("%s has %d rows, but verify read %+v", folder, rows, verified)
		}
		return used, nil
	})
	return used, verified, err
}
