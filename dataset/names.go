package dataset

import (
	"fmt"

	"golang.org/x/text/unicode/norm"

	"github.com/marginal/marginal"
)

// spellings finds names that look the same and differ in how their accents are
// encoded. It maps the composed form of each name to the name.
type spellings map[string]string

func newSpellings(given []marginal.Label) spellings {
	s := spellings{}
	for _, label := range given {
		s[norm.NFC.String(label.String())] = label.String()
	}
	return s
}

// add takes a name that the caller did not list.
func (s spellings) add(name string) error {
	composed := norm.NFC.String(name)
	if other, seen := s[composed]; seen && other != name {
		return fmt.Errorf("%w: %+.40q and %+.40q look the same; spell them alike", marginal.ErrValue, other, name)
	}
	s[composed] = name
	return nil
}
