package dataset

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/marginal/marginal"
)

// A Pool is the judgements of one topic, by ID.
type Pool struct {
	// Grades is 0 for an item that is not relevant and positive for one that is.
	// A negative grade marks an item of the pool that was not judged.
	Grades map[string]int
	// Strata, if not nil, names the part of the pool that each item was sampled from.
	Strata map[string]string
}

// Qrels is the format of TREC's relevance judgements, with an item a line:
//
//	topic 0 ID grade
type Qrels struct {
	// Stratified says that a line has five fields, as in TRECVID and for NIST's sample_eval:
	//
	//	topic 0 ID stratum grade
	Stratified bool
}

// Read returns the pool of each topic. It passes over the second field. An ID that a
// topic lists twice is an error.
func (f Qrels) Read(r io.Reader) (map[string]Pool, error) {
	pools := map[string]Pool{}
	err := readTRECLines(r, func(fields [][]byte) error { return f.add(pools, fields) })
	return result("qrels", pools, err)
}

func (f Qrels) add(pools map[string]Pool, fields [][]byte) error {
	switch n := len(fields); {
	case f.Stratified && n != 5:
		return fmt.Errorf("%w: %d fields, want 5 parted by spaces or tabs: topic, 0, ID, stratum and grade; without strata, unset Stratified", marginal.ErrFormat, n)
	case !f.Stratified && n != 4:
		return fmt.Errorf("%w: %d fields, want 4 parted by spaces or tabs: topic, 0, ID and grade; with strata, set Stratified", marginal.ErrFormat, n)
	}
	last := fields[len(fields)-1]
	grade, ok := parseInt(last)
	if !ok || grade != int64(int(grade)) {
		return fmt.Errorf("%w: the grade is %.40q, want an integer", marginal.ErrFormat, last)
	}
	pool, known := pools[string(fields[0])]
	if !known {
		if pool.Grades = map[string]int{}; f.Stratified {
			pool.Strata = map[string]string{}
		}
		pools[string(fields[0])] = pool
	}
	id := string(fields[2])
	if _, twice := pool.Grades[id]; twice {
		return fmt.Errorf("%w: topic %.40q lists %.80q twice", marginal.ErrFormat, fields[0], id)
	}
	if pool.Grades[id] = int(grade); f.Stratified {
		pool.Strata[id] = string(fields[3])
	}
	return nil
}

// Write writes the pools, with topics and IDs in the order of their bytes. It refuses the
// text that [WriteRun] does. With Stratified, every item needs a stratum. Without it,
// strata are left out, which gives the file that trec_eval reads.
func (f Qrels) Write(w io.Writer, pools map[string]Pool) error {
	return prefixed("qrels", f.write(w, pools))
}

func (f Qrels) write(w io.Writer, pools map[string]Pool) error {
	type line struct{ topic, id string }
	var lines []line
	for _, topic := range slices.Sorted(maps.Keys(pools)) {
		if err := checkTopic(topic); err != nil {
			return err
		}
		pool := pools[topic]
		for _, id := range slices.Sorted(maps.Keys(pool.Grades)) {
			err := checkTRECField("ID", id)
			if f.Stratified {
				err = cmp.Or(err, checkTRECField("stratum", pool.Strata[id]))
			}
			if err != nil {
				return fmt.Errorf("topic %q, item %q: %w", topic, id, err)
			}
			lines = append(lines, line{topic, id})
		}
	}
	if len(lines) == 0 {
		return errNoRows
	}
	return writeLines(w, len(lines), func(b []byte, i int) []byte {
		pool, id := pools[lines[i].topic], lines[i].id
		b = append(append(append(b, lines[i].topic...), " 0 "...), id...)
		if f.Stratified {
			b = append(append(b, ' '), pool.Strata[id]...)
		}
		return strconv.AppendInt(append(b, ' '), int64(pool.Grades[id]), 10)
	})
}
