package marginal

import "fmt"

// Views is several descriptors of the same items, such as the colour, texture
// and sound of video shots. Row i of every view describes item i.
type Views []View

// A View is one descriptor of some items.
type View struct {
	Name string // optional; for messages
	X    Input
	// Missing, if not nil, marks the items that lack this descriptor. X still has
	// a valid row for each of them, such as zeros, which learners ignore.
	Missing []bool
}

// Len returns the number of items.
func (v Views) Len() int {
	if len(v) == 0 || v[0].X == nil {
		return 0
	}
	return v[0].X.Len()
}

// Subset returns the Views of the given items.
func (v Views) Subset(rows []int) Input { return subsetAlone(v, rows) }

// Validate reports the first view that is invalid or has another number of rows.
func (v Views) Validate() error {
	for i, view := range v {
		if err := view.validate(v.Len()); err != nil {
			if view.Name != "" {
				return fmt.Errorf("view %q: %w", view.Name, err)
			}
			return fmt.Errorf("view %d: %w", i, err)
		}
	}
	return nil
}

func (v View) validate(items int) error {
	if err := Validate(v.X); err != nil {
		return err
	}
	if v.X.Len() != items {
		return fmt.Errorf("%w: %d rows, want %d", ErrShape, v.X.Len(), items)
	}
	if v.Missing != nil && len(v.Missing) != items {
		return fmt.Errorf("%w: Missing has %d entries for %d rows", ErrShape, len(v.Missing), items)
	}
	return nil
}
