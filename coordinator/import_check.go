package coordinator

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/gcfarm/gcfarm/internal/sweep"
	"github.com/gcfarm/gcfarm/store/trial"
)

// The limits of an import. Names appear in every list and on every page.
const (
	maxNameBytes = 1 << 10
	maxLabels    = 64
	maxCellBytes = 16 << 10
	// maxListBytes bounds the memory of the records' lists, whose entries can be
	// dozens of times as large as their JSON.
	maxListBytes = 192 << 20
)

// Add checks a record and appends it. It is not promised.
func (in *Import) Add(r trial.Record) error {
	if len(in.Records) == sweep.MaxTrials {
		return fmt.Errorf("an import takes at most %d records", sweep.MaxTrials)
	}
	err := checkImported(&r, &in.listBytes)
	if err != nil {
		return fmt.Errorf("record %d: %w", len(in.Records)+1, err)
	}
	in.Records = append(in.Records, r)
	return nil
}

func (in *Import) check() error {
	if len(in.Records) == 0 || len(in.Records) > sweep.MaxTrials {
		return fmt.Errorf("an import takes 1 to %d records, not %d", sweep.MaxTrials, len(in.Records))
	}
	if len(in.Labels) > maxLabels {
		return fmt.Errorf("an import takes at most %d labels, not %d", maxLabels, len(in.Labels))
	}
	err := checkName("the name", in.Name)
	for name, value := range in.Labels {
		err = cmp.Or(err, checkName("a label", name+"="+value))
	}
	for i, listBytes := 0, 0; i < len(in.Records) && err == nil; i++ {
		if err = checkImported(&in.Records[i], &listBytes); err != nil {
			err = fmt.Errorf("record %d: %w", i+1, err)
		}
	}
	return err
}

func checkName(what, name string) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("%s has %d bytes, and may have %d", what, len(name), maxNameBytes)
	}
	return nil
}

func checkImported(r *trial.Record, listBytes *int) error {
	err := cmp.Or(checkName("its collector", r.Collector), checkName("its workload", r.Workload), checkName("its hardware", r.Hardware),
		checkName("its build", r.Build), checkName("its worker", r.Worker), checkName("its status", string(r.Status)))
	if err = cmp.Or(err, checkRecord(r)); err != nil {
		return err
	}
	if size := len(r.Cell().Key()); size > maxCellBytes {
		return fmt.Errorf("its settings have %d bytes, and may have %d", size, maxCellBytes)
	}
	if name := negativeIn(reflect.ValueOf(r), listBytes); name != "" {
		return fmt.Errorf("its %s is negative", name[1:])
	}
	if *listBytes > maxListBytes {
		return fmt.Errorf("the lists in the records so far take more than %d MiB; import fewer at a time", maxListBytes>>20)
	}
	return nil
}

// signed holds the fields of a record that can be negative: what began before the
// round, how a program ended, and the evidence of findings.
func signed(name string) bool {
	return name == "start_ns" || name == "at_ns" || name == "failure" || name == "findings"
}

// negativeIn returns the path of a negative number, which begins with a dot, and adds up the sizes of the
// lists. It goes by reflection so that no figure is forgotten when one is added.
func negativeIn(v reflect.Value, listBytes *int) (found string) {
	switch kind := v.Kind(); {
	case v.CanInt() && v.Int() < 0, v.CanFloat() && v.Float() < 0:
		return "."
	case kind == reflect.Pointer && !v.IsNil():
		return negativeIn(v.Elem(), listBytes)
	case kind == reflect.Slice:
		*listBytes += v.Cap() * int(v.Type().Elem().Size())
		for i := range v.Len() {
			found = cmp.Or(found, negativeIn(v.Index(i), listBytes))
		}
	case kind == reflect.Map:
		*listBytes += v.Len() * int(v.Type().Key().Size()+v.Type().Elem().Size())
		for _, value := range v.Seq2() {
			found = cmp.Or(found, negativeIn(value, listBytes))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			// Nearly every field is fine, so a name is looked up only for one that is not.
			if inner := negativeIn(v.Field(i), listBytes); inner != "" && found == "" {
				if name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ","); name != "" && !signed(name) {
					found = "." + name + strings.TrimSuffix(inner, ".")
				}
			}
		}
	}
	return found
}
