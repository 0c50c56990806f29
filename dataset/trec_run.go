package dataset

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/array"
	"github.com/marginal/marginal/internal/parse"
)

// A Run is one system's results for some topics, such as queries or concepts. Its file
// is that of TREC and TRECVID, with a result a line:
//
//	topic Q0 ID rank score name
type Run struct {
	Name   string
	Topics map[string]Results
}

// Results are the items that were found for a topic, each with its score.
type Results struct {
	IDs    []string
	Scores []float64
}

// ranked returns a copy in the order of trec_eval: by falling score, then by falling ID.
func (r Results) ranked() Results {
	order := array.Range[int](0, len(r.IDs))
	slices.SortFunc(order, func(a, b int) int {
		if r.Scores[a] != r.Scores[b] {
			return cmp.Compare(r.Scores[b], r.Scores[a])
		}
		return cmp.Compare(r.IDs[b], r.IDs[a])
	})
	return Results{array.Pick(r.IDs, order), array.Pick(r.Scores, order)}
}

// ReadRun reads a TREC run. Each topic's results come best first, as trec_eval orders
// them: by falling score and then by falling ID, whatever the ranks say. Like trec_eval,
// it passes over the second field and any after the sixth. A second run name is an
// error, and so is an ID that a topic lists twice.
func ReadRun(r io.Reader) (Run, error) {
	run := runReader{topics: map[string]*topicResults{}}
	if err := readTRECLines(r, run.add); err != nil {
		return Run{}, prefixed("run", err)
	}
	topics := make(map[string]Results, len(run.topics))
	for topic, results := range run.topics {
		topics[topic] = results.ranked()
	}
	return Run{Name: run.name, Topics: topics}, nil
}

type runReader struct {
	name   string
	topics map[string]*topicResults
}

type topicResults struct {
	Results
	listed map[string]bool
}

func (r *runReader) add(fields [][]byte) error {
	if len(fields) < 6 {
		return fmt.Errorf("%w: %d fields, want 6 parted by spaces or tabs: topic, Q0, ID, rank, score and run name", marginal.ErrFormat, len(fields))
	}
	// The rank and the name are checked because an ID with a space would shift the score.
	if _, ok := parseInt(fields[3]); !ok {
		return fmt.Errorf("%w: the rank is %.40q, want an integer", marginal.ErrFormat, fields[3])
	}
	score, err := parse.Float(fields[4], 64)
	if err != nil {
		return fmt.Errorf("the score: %w", err)
	}
	if r.name == "" {
		r.name = string(fields[5])
	} else if r.name != string(fields[5]) {
		return fmt.Errorf("%w: the run name is %.40q after %.40q; want one run in a file, and IDs without spaces", marginal.ErrFormat, fields[5], r.name)
	}
	topic, id := r.topics[string(fields[0])], string(fields[2])
	if topic == nil {
		topic = &topicResults{listed: map[string]bool{}}
		r.topics[string(fields[0])] = topic
	}
	if topic.listed[id] {
		return fmt.Errorf("%w: topic %.40q lists %.80q twice", marginal.ErrFormat, fields[0], id)
	}
	topic.listed[id], topic.IDs, topic.Scores = true, append(topic.IDs, id), append(topic.Scores, score)
	return nil
}

// WriteRun writes a TREC run: the topics in the order of their bytes, and their results
// in that of [ReadRun], ranked from 1. A topic without results has no line. Scores must
// be finite. A name, topic or ID that is empty, or has a space or a control character,
// is a [marginal.ErrValue]; so are a topic that starts with # and an ID listed twice.
func WriteRun(w io.Writer, run Run) error { return prefixed("run", writeRun(w, run)) }

func writeRun(w io.Writer, run Run) error {
	if err := checkTRECField("run's Name", run.Name); err != nil {
		return err
	}
	topics, lines := slices.Sorted(maps.Keys(run.Topics)), 0
	for _, topic := range topics {
		if err := cmp.Or(checkTopic(topic), run.Topics[topic].check()); err != nil {
			return fmt.Errorf("topic %q: %w", topic, err)
		}
		lines += len(run.Topics[topic].IDs)
	}
	if lines == 0 {
		return errNoRows
	}
	for _, topic := range topics {
		results := run.Topics[topic].ranked()
		err := writeLines(w, len(results.IDs), func(b []byte, i int) []byte {
			b = append(append(append(b, topic...), " Q0 "...), results.IDs[i]...)
			b = strconv.AppendInt(append(b, ' '), int64(i+1), 10)
			b = appendFloat(append(b, ' '), results.Scores[i], 64)
			return append(append(b, ' '), run.Name...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Results) check() error {
	if len(r.IDs) != len(r.Scores) {
		return fmt.Errorf("%w: %d scores for %d IDs", marginal.ErrShape, len(r.Scores), len(r.IDs))
	}
	listed := make(map[string]bool, len(r.IDs))
	for i, id := range r.IDs {
		switch err := checkTRECField("ID", id); {
		case err != nil:
			return err
		case listed[id]:
			return fmt.Errorf("%w: %q is listed twice", marginal.ErrValue, id)
		case !array.Finite(r.Scores[i]):
			return fmt.Errorf("%w: the score of %q is %g", marginal.ErrNotFinite, id, r.Scores[i])
		}
		listed[id] = true
	}
	return nil
}
