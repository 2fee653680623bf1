package export

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/store/trial"
)

// field is a leaf of the record's JSON form: one column, or for a map one column
// for each of its keys. Deriving the fields from the type keeps the names of CSV
// and JSON the same.
type field struct {
	name  string
	index []int
	// omitZero follows the JSON tag: such a 0 means "not measured".
	omitZero bool
	// columns gives the column of each key of a map, and is nil for other fields.
	columns map[string]int
	column  int
}

func fieldsOf(t reflect.Type, prefix string, index []int) []*field {
	var fields []*field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		// These two are series of their own, and far too long for a cell.
		if name == "timeline" || name == "retainers" {
			continue
		}
		path := slices.Concat(index, f.Index)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[time.Time]() {
			fields = append(fields, fieldsOf(inner, prefix+name+".", path)...)
			continue
		}
		leaf := &field{name: prefix + name, index: path, omitZero: options != ""}
		if inner.Kind() == reflect.Map {
			leaf.columns = map[string]int{}
		}
		fields = append(fields, leaf)
	}
	return fields
}

// writeCSV reads the trials once to learn their options, parameters and
// counters, and again to write them.
func writeCSV(w io.Writer, trials Source) error {
	fields := fieldsOf(reflect.TypeFor[trial.Record](), "", nil)
	err := each(trials, func(r trial.Record) error {
		record := reflect.ValueOf(&r).Elem()
		for _, f := range fields {
			if f.columns != nil {
				for _, key := range record.FieldByIndex(f.index).MapKeys() {
					f.columns[key.String()] = 0
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var header []string
	for _, f := range fields {
		if f.column = len(header); f.columns == nil {
			header = append(header, f.name)
		}
		for _, key := range slices.Sorted(maps.Keys(f.columns)) {
			f.columns[key] = len(header)
			header = append(header, f.name+"."+key)
		}
	}
	out := csv.NewWriter(w)
	if err := out.Write(header); err != nil {
		return err
	}
	row := make([]string, len(header))
	err = each(trials, func(r trial.Record) error {
		// A trial that does not fit the header finished after the export began.
		// It is left out, like those that finish after the export ends.
		if !fill(row, fields, reflect.ValueOf(&r).Elem()) {
			return nil
		}
		return out.Write(row)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// fill writes a record into a row, and reports whether it had a column for all.
func fill(row []string, fields []*field, record reflect.Value) bool {
	clear(row)
	for _, f := range fields {
		value, err := record.FieldByIndexErr(f.index)
		switch {
		case err != nil || f.omitZero && value.IsZero():
			// Absent, as is everything under a nil pointer.
		case f.columns == nil:
			row[f.column] = cell(reflect.Indirect(value))
		default:
			for key, entry := range value.Seq2() {
				column, ok := f.columns[key.String()]
				if !ok {
					return false
				}
				row[column] = cell(entry)
			}
		}
	}
	return true
}

func cell(value reflect.Value) string {
	switch {
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10)
	case value.Kind() == reflect.String:
		return asText(value.String())
	case value.Kind() == reflect.Slice && value.Len() == 0:
		return ""
	}
	// Records come from JSON, so their lists and times go back to it.
	text, _ := json.Marshal(value.Interface())
	return strings.Trim(string(text), `"`)
}

// asText keeps a spreadsheet from running text as a formula.
func asText(text string) string {
	start := strings.TrimLeft(text, " \n")
	if start == "" || !strings.ContainsAny(start[:1], "=+-@\t\r") {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text
	}
	return "'" + text
}
