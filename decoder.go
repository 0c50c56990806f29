package marginal

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/marginal/marginal/internal/container"
)

// A Decoder holds the fields of a saved [Storable], for [Get], [GetSlice],
// [GetStrings], [GetLabels] and [GetPart]. A field that is absent or of another
// type yields a zero value and makes Load fail. The slices belong to the caller.
type Decoder struct {
	storedType string
	fields     map[string]container.Field
	taken      []string // the parts that GetPart has decoded
	err        error
}

func newDecoder(r *container.Record) *Decoder {
	d := &Decoder{storedType: r.Type, fields: make(map[string]container.Field, len(r.Fields))}
	for _, f := range r.Fields {
		if d.Has(f.Name) {
			d.fail(f.Name, "is stored twice")
		}
		d.fields[f.Name] = f
	}
	return d
}

// Has reports whether a field was stored. It lets a type gain fields and still
// open its older files.
func (d *Decoder) Has(name string) bool {
	_, ok := d.fields[name]
	return ok
}

// Err returns the first failure to get a field.
func (d *Decoder) Err() error { return d.err }

func (d *Decoder) fail(name, cause string) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: field %q of %s %s", ErrFormat, name, d.storedType, cause)
	}
}

// checkUnread finds damage in the mapped fields that were not asked for, or only by Has.
func (d *Decoder) checkUnread(r *container.Record) {
	slices.Sort(d.taken)
	for _, f := range r.Fields {
		if _, taken := slices.BinarySearch(d.taken, f.Name); !taken && f.Check() != nil {
			d.fail(f.Name, "is damaged")
		}
	}
}

// GetSlice returns the numbers that [Put] stored, or nil if there were none.
func GetSlice[N Number](d *Decoder, name string) []N {
	f := d.fields[name]
	if err := f.Blocks.Check(0, len(f.Data)); err != nil {
		d.fail(name, "is damaged")
		return nil
	}
	values, ok := container.Values[N](f)
	if !ok {
		d.fail(name, "is absent or not of type "+typeName[N]())
		return nil
	}
	if f.Blocks != nil { // the model may outlive the mapping
		return slices.Clone(values)
	}
	return values
}

// Get returns the one number that [Put] stored.
func Get[N Number](d *Decoder, name string) N {
	values := GetSlice[N](d, name)
	if len(values) != 1 {
		d.fail(name, "is not a single number")
		return 0
	}
	return values[0]
}

// GetStrings returns the strings that [PutStrings] stored.
func GetStrings(d *Decoder, name string) []string {
	text, ends := string(GetSlice[byte](d, name)), GetSlice[int](d, name+".ends")
	values := make([]string, len(ends))
	start := 0
	for i, end := range ends {
		if end < start || end > len(text) {
			d.fail(name, "is not a list of strings")
			return nil
		}
		values[i], start = text[start:end], end
	}
	return values
}

// GetLabels returns the labels that [PutLabels] stored, or nil if there were none.
func GetLabels(d *Decoder, name string) []Label {
	var labels []Label
	for _, text := range GetStrings(d, name) {
		kind, value := text[:min(len(text), 1)], text[min(len(text), 1):]
		if kind == "s" {
			labels = append(labels, NewLabel(value))
			continue
		}
		number, err := strconv.Atoi(value)
		if kind != "i" || err != nil {
			d.fail(name, "is not a list of labels")
			return nil
		}
		labels = append(labels, NewLabel(number))
	}
	return labels
}

// GetPart returns the part that [PutPart] stored. Check [Decoder.Err] before using it.
func GetPart[M any](d *Decoder, name string) M {
	var part M
	record := d.fields[name].Part
	if record == nil {
		d.fail(name, "is absent or not a nested part")
		return part
	}
	d.taken = append(d.taken, name)
	part, err := decode[M](record)
	if d.err == nil {
		d.err = err
	}
	return part
}
