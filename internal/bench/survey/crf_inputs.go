package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/crf"
	"github.com/marginal/marginal/feature"
)

// taggedText returns sentences in CoNLL columns. Words follow Zipf's law, and each has
// a tag; a label depends on the word and on the label before.
func taggedText(t *trial, sentences int) []byte {
	const words, tags, labels = 20_000, 30, 12
	var text []byte
	for range sentences {
		label := 0
		for range 5 + t.random.IntN(30) {
			word := int(math.Pow(words, t.random.Float64()))
			switch chance := t.random.Float64(); {
			case chance < 0.05:
				label = t.random.IntN(labels)
			case word%3 == 0:
				label = (label + 1) % labels
			default:
				label = word % tags % labels
			}
			text = fmt.Appendf(text, "word%d T%d L%d\n", word, word%tags, label)
		}
		text = append(text, '\n')
	}
	return text
}

// taggedCorpus returns sentences with 19 features a token, and writes them to a file in CRFsuite's format.
func taggedCorpus(t *trial, file string, sentences int) marginal.Dataset {
	data := must(crf.CoNLL{}.Read(bytes.NewReader(taggedText(t, sentences)))).Dataset
	t.shape = fmt.Sprintf("%d tokens", data.Len())
	y, _ := data.Y.(marginal.Classes)
	var text bytes.Buffer
	i := 0
	for _, sentence := range sentencesOf(data) {
		for _, row := range sentence.Names {
			text.WriteString(y.At(i).String() + "\t" + strings.Join(row, "\t") + "\n")
			i++
		}
		text.WriteByte('\n')
	}
	check(os.WriteFile(t.path(file), text.Bytes(), 0o600))
	return data
}

func tokenFeatures(data marginal.Dataset) feature.Strings {
	rows, _ := marginal.Nodes(data.X).(feature.Strings)
	return rows
}

func sentencesOf(data marginal.Dataset) (sentences []feature.Strings) {
	x, _ := data.X.(crf.Graphs)
	for g, end := range x.Bounds()[1:] {
		sentences = append(sentences, feature.Strings{Names: tokenFeatures(data).Names[x.Bounds()[g]:end]})
	}
	return sentences
}

// labelledGraphs returns so many chains, trees or grids of side² nodes, with 16 noisy
// features a node and 4 classes that neighbours tend to share. For the shape "tags" a graph is a row with 10 tags.
func labelledGraphs(t *trial, shape string, count, side int) marginal.Dataset {
	const dim, classes, tags = 16, 4, 10
	size := side * side
	t.shape = fmt.Sprintf("%d of %d nodes", count, size)
	x, y := marginal.Dense{Data: normals(t, count*size*dim, 1), Dim: dim}, make([]int, count*size)
	if shape == "tags" {
		t.shape = fmt.Sprintf("%dx%d, %d tags", x.Len(), dim, tags)
		marks := make([]marginal.Mark, x.Len()*tags)
		for at := range marks {
			if row := x.Row(at / tags); row[at%tags]+row[at%tags/3]+float32(t.random.NormFloat64()) > 1 {
				marks[at] = 1
			}
		}
		return marginal.Dataset{X: x, Y: marginal.Tags{Labels: marginal.NewLabels(strings.Split("abcdefghij", "")...), Marks: marks}}
	}
	parents := make([][]int, count)
	for g := range parents {
		own, cutX, cutY, first := y[g*size:], t.random.IntN(side), t.random.IntN(side), t.random.IntN(classes)
		for i := range size {
			parent := i - 1
			if shape == "trees" && i > 0 {
				parent = t.random.IntN(i)
			}
			switch parents[g] = append(parents[g], parent); {
			case shape == "grids": // four rectangles
				own[i] = (first + (i%side+cutX)/side + (i/side+cutY)/side*2) % classes
			case i == 0 || t.random.IntN(5) == 0:
				own[i] = t.random.IntN(classes)
			default:
				own[i] = own[parent]
			}
			x.Row(g*size + i)[own[i]] += 1.5
		}
	}
	if shape == "grids" {
		return marginal.Dataset{X: must(crf.Grids(x, slices.Repeat([]crf.Grid{{Rows: side, Columns: side}}, count))), Y: marginal.NewClasses(y)}
	}
	return marginal.Dataset{X: must(crf.Trees(x, parents)), Y: marginal.NewClasses(y)}
}
