package dataset

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/libsvm"
	"github.com/marginal/marginal/internal/parse"
)

// isName reports whether a target is a word, as opposed to a number or a missing one.
func isName(field []byte) bool {
	first, _ := utf8.DecodeRune(field)
	return (unicode.IsLetter(first) || first == '_') && !parse.IsMissing(field)
}

// cutTarget returns the first field of a line. A list of tags may have spaces around its commas.
func (p *libsvmReader) cutTarget(line []byte) (target, rest []byte) {
	target, rest = libsvm.CutField(line)
	for p.Target == AsTags && len(target) > 0 {
		next, after := libsvm.CutField(rest)
		if len(next) == 0 || next[0] == '#' || slices.Contains(next, ':') || target[len(target)-1] != ',' && next[0] != ',' {
			break
		}
		target, rest = bytes.TrimLeft(line[:len(line)-len(after)], " \t"), after
	}
	return target, rest
}

// withoutComment cuts a line at its first #, but for one in a name such as C#, or in a
// spreadsheet's error that stands for the target of a row.
func (p *libsvmReader) withoutComment(line []byte) []byte {
	if bytes.IndexByte(line, '#') < 0 {
		return line
	}
	target, rest := p.cutTarget(line)
	from := 0
	if isName(target) || slices.Contains(rest, ':') && isNoName(string(target)) {
		from = len(line) - len(rest)
	}
	kept, _, _ := bytes.Cut(line[from:], []byte("#"))
	return line[:from+len(kept)]
}

// checkTitle refuses a line of words alone, unless it starts with a known label.
func (p *libsvmReader) checkTitle(target, rest []byte) error {
	if !isName(target) || slices.Contains(rest, ':') {
		return nil
	}
	name, _, _ := strings.Cut(string(target), ",")
	if slices.Contains(p.labels.Labels(), marginal.NewLabel(strings.TrimSpace(name))) {
		return nil
	}
	return fmt.Errorf("%w: %.40q has no index:value; put # before a title, or list it in Labels if it is one", marginal.ErrFormat, target)
}

func (p *libsvmReader) addLabel(field []byte) error {
	label, err := p.parseLabel(field)
	if err != nil {
		return err
	}
	known := len(p.labels.Labels())
	id := p.labels.ID(label)
	p.labelIDs = append(p.labelIDs, id)
	if id < known {
		return nil
	}
	if err := p.names.add(label.String()); err != nil || id == 0 {
		return err
	}
	other := p.labels.Labels()[id-1]
	_, isInt := label.Int()
	if _, wasInt := other.Int(); isInt != wasInt {
		return fmt.Errorf("%w: of the labels %.40q and %.40q only one is an integer; correct it, or list both in Labels", marginal.ErrValue, other, label)
	}
	return nil
}

func (p *libsvmReader) parseLabel(field []byte) (marginal.Label, error) {
	if isName(field) && (p.Target == AsTags || !slices.Contains(field, ',')) {
		name := string(field)
		return marginal.NewLabel(name), checkUTF8(name)
	}
	n, ok := parseInt(field)
	if !ok || int64(int(n)) != n {
		return marginal.Label{}, fmt.Errorf("%w: the label %.40q is not an integer or a name; set Target to AsValues for real numbers, or AsTags for lists such as 1,4", marginal.ErrFormat, field)
	}
	return marginal.NewLabel(int(n)), nil
}
