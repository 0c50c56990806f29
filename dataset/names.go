package dataset

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/marginal/marginal"
)

// A nameWatch refuses a name that is probably an earlier one, written another way.
type nameWatch struct {
	spellings spellings
	byGist    map[string]string // nil unless slips are watched for
}

// watchCodes watches only for names that look the same. That suits groups, which may be codes.
func watchCodes(given []marginal.Label) nameWatch {
	w := nameWatch{spellings: spellings{}}
	for _, label := range given {
		w.spellings[norm.NFC.String(label.String())] = label.String()
	}
	return w
}

// watchLabels also refuses a name like another but for its case, the width of its letters or a full stop.
func watchLabels(given []marginal.Label) nameWatch {
	w := watchCodes(given)
	w.byGist = map[string]string{}
	for _, label := range given {
		w.byGist[gist(label.String())] = label.String()
	}
	return w
}

// add takes a name that the caller did not list.
func (w nameWatch) add(name string) error { return cmp.Or(w.spellings.add(name), w.checkSlip(name)) }

func (w nameWatch) checkSlip(name string) error {
	const shortest = 3 // a and A, or Co and CO, are often two classes
	key := gist(name)
	if w.byGist == nil || utf8.RuneCountInString(key) < shortest {
		return nil
	}
	if other, seen := w.byGist[key]; seen && other != name {
		return fmt.Errorf("%w: %.40q and %.40q may be one class or two; spell them alike, or list both in Labels", marginal.ErrValue, other, name)
	}
	w.byGist[key] = name
	return nil
}

func gist(name string) string {
	return strings.TrimSuffix(strings.ToLower(norm.NFKC.String(name)), ".")
}

// spellings finds names that look the same and differ in how their accents are
// encoded. It maps the composed form of each name to the name.
type spellings map[string]string

func (s spellings) add(name string) error {
	composed := norm.NFC.String(name)
	if other, seen := s[composed]; seen && other != name {
		return fmt.Errorf("%w: %+.40q and %+.40q look the same; spell them alike", marginal.ErrValue, other, name)
	}
	s[composed] = name
	return nil
}
