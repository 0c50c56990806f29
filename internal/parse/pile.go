package parse

import "slices"

// A Pile collects an unknown number of values in blocks, and copies them once at
// the end. Growing a large slice with append would copy them about five times.
type Pile[T any] struct {
	full [][]T
	last []T
	len  int
}

const maxBlock = 1 << 18 // values

// Reserve gives an empty pile the memory for its first values. Extend returns that as it is.
func (p *Pile[T]) Reserve(room []T) { p.last = room[:0] }

// Extend adds n zero values and returns them.
func (p *Pile[T]) Extend(n int) []T {
	if cap(p.last)-len(p.last) < n {
		p.full = append(p.full, p.last)
		p.last = make([]T, 0, max(n, min(p.len, maxBlock)))
	}
	p.len += n
	p.last = p.last[:len(p.last)+n]
	return p.last[len(p.last)-n:]
}

// Len returns the number of values.
func (p *Pile[T]) Len() int { return p.len }

// Join returns all the values.
func (p *Pile[T]) Join() []T {
	if len(p.last) == p.len {
		return p.last
	}
	return slices.Concat(append(p.full, p.last)...)
}

// Add adds the values.
func (p *Pile[T]) Add(values ...T) { copy(p.Extend(len(values)), values) }

// Keep adds the values and returns their copy, which never moves.
func (p *Pile[T]) Keep(values []T) []T {
	return slices.Clip(append(p.Extend(len(values))[:0], values...))
}
