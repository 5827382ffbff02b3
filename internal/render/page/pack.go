package page

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

const (
	// maxDataBytes leaves room for the rest of a page of 5 MB, which most mail servers take.
	maxDataBytes = 4_800_000
	// alwaysWhole is how many of the worst tables are never abridged.
	alwaysWhole = 100
)

// data is what the script gets. Its times are seconds before Now, which is in epoch seconds.
type data struct {
	Now   int64   `json:"now"`
	Price float64 `json:"price"`
	// SizeBound ends the first bar of a table's file sizes.
	SizeBound int64 `json:"sizeBound"`
	Axis      axis  `json:"axis"`
	// Columns holds each field of tableData as a list over the tables, since like values side by side compress best.
	Columns map[string][]any `json:"columns"`
}

func worstFirst(tables []Table) []Table {
	return slices.SortedFunc(slices.Values(tables), func(a, b Table) int { return render.WorstFirst(a.Standing, b.Standing) })
}

// pack returns the fleet's data, gzipped and in base64. To stay within limit it abridges tables, the mildest first.
func pack(fleet Fleet, limit int) (string, error) {
	axis, tables := newAxis(fleet), make([]tableData, len(fleet.Tables))
	for i, table := range fleet.Tables {
		tables[i] = newTableData(table, fleet.Now, axis)
	}
	for whole := len(tables); ; {
		packed, err := encode(data{Now: fleet.Now.Unix(), Price: fleet.PricePerGBMonth, SizeBound: report.SizeBound(0), Axis: axis}, tables)
		if err != nil || len(packed) <= limit || whole <= alwaysWhole {
			return packed, err
		}
		fewer := max(whole/2, alwaysWhole)
		for ; whole > fewer; whole-- {
			tables[whole-1].abridge()
		}
	}
}

func encode(d data, tables []tableData) (string, error) {
	d.Columns = map[string][]any{}
	for i := range tables {
		for field, value := range reflect.ValueOf(&tables[i]).Elem().Fields() {
			name := field.Tag.Get("json")
			d.Columns[name] = append(d.Columns[name], value.Addr().Interface())
		}
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := json.NewEncoder(zipper).Encode(d); err != nil {
		return "", err
	}
	err := zipper.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}
