package marginal

import (
	"fmt"
	"slices"
)

var errNoInput = fmt.Errorf("%w: the input is nil", ErrEmpty)

// An Input is rows that can be counted and subset. [Dense], [Sparse], [Mixed] and [Views]
// implement it, and so can any type that a learner knows how to read.
type Input interface {
	// Len returns the number of rows.
	Len() int
	// Subset returns the given rows in the given order, as the same type. A row
	// may be named twice. It panics if a row is out of range.
	Subset(rows []int) Input
}

// A Structured input groups consecutive rows into graphs, such as the words of a
// sentence or the pixels of an image. A row is a node. Subset must be given whole
// graphs, each with its nodes in order; the splits of package cv see to that.
type Structured interface {
	Input
	// Bounds returns where the graphs begin, followed by Len: graph g is the
	// rows from Bounds()[g] up to Bounds()[g+1].
	Bounds() []int
	// Nodes returns the features of the nodes, one row each.
	Nodes() Input
	// WithNodes returns the same graphs with other node features.
	WithNodes(nodes Input) (Structured, error)
}

// Nodes returns the node features of a [Structured] input, and any other input
// as it is. Learners that look at one row at a time start with it.
func Nodes(x Input) Input {
	if s, ok := x.(Structured); ok {
		return s.Nodes()
	}
	return x
}

// Validate checks x through its method Validate() error, if it has one, as the
// inputs of this module do. A nil x is [ErrEmpty]. Of a [Structured] input it
// also checks the bounds, and the nodes if there is no such method.
func Validate(x Input) error {
	if x == nil {
		return errNoInput
	}
	var err error
	s, structured := x.(Structured)
	if v, ok := x.(interface{ Validate() error }); ok {
		err = v.Validate()
	} else if structured {
		err = Validate(s.Nodes())
	}
	if err != nil || !structured {
		return err
	}
	return checkBounds(s)
}

func checkBounds(s Structured) error {
	bounds, n := s.Bounds(), s.Len()
	if nodes := s.Nodes(); nodes == nil || nodes.Len() != n {
		return fmt.Errorf("%w: the graphs lack a row of features for each of %d nodes", ErrShape, n)
	}
	if len(bounds) == 0 && n == 0 {
		return nil
	}
	if len(bounds) == 0 || bounds[0] != 0 || bounds[len(bounds)-1] != n || !slices.IsSorted(bounds) {
		return fmt.Errorf("%w: the bounds of the graphs do not ascend from 0 to %d", ErrShape, n)
	}
	return nil
}

// cutsGraph returns a node that rows lack or misplace in one of their graphs, or -1.
func cutsGraph(bounds, rows []int) int {
	for len(rows) > 0 {
		next, _ := slices.BinarySearch(bounds, rows[0]+1)
		for node := bounds[next-1]; node < bounds[next]; node++ {
			if len(rows) == 0 || rows[0] != node {
				return node
			}
			rows = rows[1:]
		}
	}
	return -1
}

// gather returns the given rows of a table with width values a row. Nil stays nil.
func gather[T any](table []T, width int, rows []int) []T {
	if table == nil && len(rows) == 0 {
		return nil
	}
	out := make([]T, len(rows)*width)
	for i, row := range rows {
		copy(out[i*width:], table[row*width:(row+1)*width:len(table)])
	}
	return out
}

// gatherOptional is gather for a column that may be absent.
func gatherOptional[T any](column []T, rows []int) []T {
	if column == nil {
		return nil
	}
	return gather(column, 1, rows)
}
