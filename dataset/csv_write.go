package dataset

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/marginal/marginal"
)

// WriteCSV writes a header and then each row's features, weight, group and targets,
// parted by commas. Columns without names are called x0, x1 and so on, "weight",
// "group" and "target". A missing number is written NaN.
// A name, label or category that a spreadsheet would take for a formula
// or a number gets a leading apostrophe, which [CSV.Read] removes. Text that looks like
// measurements, such as 1.5 or 2 kg, reads back with [CSV.Like] or the Text setting.
func WriteCSV(w io.Writer, t Table) error {
	return prefixed("csv", writeCSV(w, t))
}

func writeCSV(w io.Writer, t Table) error {
	if err := t.Validate(); err != nil {
		return err
	}
	dim, appendFeatures, err := t.featureWriter()
	if err != nil {
		return err
	}
	if t.FeatureNames != nil && len(t.FeatureNames) != dim {
		return fmt.Errorf("%w: %d names for %d features", marginal.ErrShape, len(t.FeatureNames), dim)
	}
	header, err := t.header(dim)
	if err != nil {
		return err
	}
	labels, err := cellsOf(marginal.LabelsOf(t.Y))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, strings.Join(header, ",")+"\n"); err != nil {
		return err
	}
	return writeLines(w, t.Len(), func(b []byte, i int) []byte {
		b = appendFeatures(b, i)
		if t.Weights != nil {
			b = append(appendFloat(b, t.Weights[i], 64), ',')
		}
		if t.Groups != nil {
			b = append(strconv.AppendInt(b, t.Groups[i], 10), ',')
		}
		b = appendCSVTarget(b, t.Y, labels, i)
		return b[:len(b)-1]
	})
}

// featureWriter returns the number of features, and a function that appends those of row i,
// each followed by a comma.
func (t Table) featureWriter() (int, func(b []byte, i int) []byte, error) {
	switch x := t.X.(type) {
	case marginal.Dense:
		return x.Dim, func(b []byte, i int) []byte {
			for _, v := range x.Row(i) {
				b = append(appendFloat(b, float64(v), 32), ',')
			}
			return b
		}, nil
	case marginal.Mixed:
		for _, c := range x {
			if i := slices.IndexFunc(c.Text, func(text string) bool { return !readsBack(text) }); i >= 0 {
				return 0, nil, errReadBack(c.Text[i])
			}
		}
		return len(x), func(b []byte, i int) []byte {
			for _, c := range x {
				if c.Text != nil {
					b = append(append(b, escape(c.Text[i])...), ',')
				} else {
					b = append(appendFloat(b, float64(c.Numbers[i]), 32), ',')
				}
			}
			return b
		}, nil
	}
	return 0, nil, fmt.Errorf("%w: the input is a %T, want Dense or Mixed", marginal.ErrUnsupported, t.X)
}

func readsBack(text string) bool {
	return !strings.ContainsAny(text, "\x00\r") && utf8.ValidString(text)
}

func errReadBack(text string) error {
	return fmt.Errorf("%w: %.40q would not read back: text must be UTF-8 and free of NUL and CR, and a name not empty", marginal.ErrValue, text)
}

// appendCSVTarget appends the cells of row i, each followed by a comma.
func appendCSVTarget(b []byte, y marginal.Target, labels []string, i int) []byte {
	switch y := y.(type) {
	case marginal.Classes:
		b = append(append(b, labels[y.Index[i]]...), ',')
	case marginal.Values:
		b = append(appendFloat(b, y[i], 64), ',')
	case marginal.Tags:
		for _, mark := range y.Row(i) {
			if mark != marginal.Unjudged {
				b = append(b, '0'+byte(mark))
			}
			b = append(b, ',')
		}
	}
	return b
}

func (t Table) header(dim int) ([]string, error) {
	names := marginal.NewLabels(t.FeatureNames...)
	for j := len(names); j < dim; j++ {
		name := "x" + strconv.Itoa(j)
		if x, ok := t.X.(marginal.Mixed); ok {
			name = cmp.Or(x[j].Name, name)
		}
		names = append(names, marginal.NewLabel(name))
	}
	if t.Weights != nil {
		names = append(names, marginal.NewLabel(cmp.Or(t.WeightName, "weight")))
	}
	if t.Groups != nil {
		names = append(names, marginal.NewLabel(cmp.Or(t.GroupName, "group")))
	}
	if y, ok := t.Y.(marginal.Tags); ok {
		names = append(names, y.Labels...)
	} else if t.Y != nil {
		names = append(names, marginal.NewLabel(cmp.Or(t.TargetName, "target")))
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name.String()] {
			return nil, errRepeated(name.String())
		}
		seen[name.String()] = true
	}
	return cellsOf(names)
}

func cellsOf(labels []marginal.Label) ([]string, error) {
	cells := make([]string, len(labels))
	seen := spellings{}
	for i, label := range labels {
		text := label.String()
		if err := seen.add(text); err != nil {
			return nil, err
		}
		if text == "" || !readsBack(text) {
			return nil, errReadBack(text)
		}
		if _, isInt := label.Int(); !isInt {
			text = escape(text)
		}
		cells[i] = text
	}
	return cells, nil
}
