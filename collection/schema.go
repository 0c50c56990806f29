//go:build unix || windows

package collection

import (
	"fmt"
	"maps"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection/internal/wire"
)

// A schema is the kind of each attribute. One that a view has is immutable.
type schema map[string]Kind

// add notes an attribute, unless it conflicts with those noted.
func (s schema) add(name string, kind Kind) error {
	known, ok := s[name]
	switch {
	case !kind.valid():
		return fmt.Errorf("%w: attribute %.40q has no kind; make its value with String, Strings, Int or Time", marginal.ErrValue, name)
	case ok && known != kind:
		return fmt.Errorf("%w: attribute %q is of kind %v, not %v", marginal.ErrValue, name, known, kind)
	case ok:
		return nil
	case len(s) == MaxAttributes:
		return fmt.Errorf("%w: attribute %.40q is one more than the %d that a collection can have", marginal.ErrTooLarge, name, MaxAttributes)
	}
	if err := checkName("an attribute's name", name); err != nil {
		return err
	}
	s[name] = kind
	return nil
}

// union returns the attributes of both, which is s itself if other has no new one.
func (s schema) union(other schema) (schema, error) {
	union, copied := s, false
	for name, kind := range other {
		if known, ok := union[name]; ok && known == kind {
			continue
		}
		if !copied {
			union, copied = maps.Clone(s), true
		}
		if err := union.add(name, kind); err != nil {
			return nil, err
		}
	}
	return union, nil
}

func (s schema) encode() (record []byte) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		record = wire.AppendCounts(wire.AppendBytes(record, name), s[name])
	}
	return record
}

func (s schema) read(r *wire.Reader) {
	for r.More() {
		r.Require(s.add(string(r.Bytes()), Kind(r.Count())) == nil)
	}
}
