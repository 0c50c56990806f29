package container

import "slices"

// Pieces hands the values of an array to write, in order, each time that it is called.
// The array need never be in memory whole.
type Pieces[T Element] func(write func([]T)) error

// PutPieces adds an array of so many values to r.
func PutPieces[T Element](r *Record, name string, count int, pieces Pieces[T]) {
	kind := kindOf[T]()
	r.Fields = append(r.Fields, Field{Name: name, Kind: kind, size: int64(count) * int64(kindSize[kind]), pieces: func(write func([]byte)) error {
		return pieces(func(piece []T) { write(NewField(name, piece).Data) })
	}})
}

// Edited returns the pieces of values, which are units of one length. If needed, each unit is
// copied and handed to edit, with its number, before it is written.
func Edited[T Element](values []T, length int, needed bool, edit func(unit int, values []T)) Pieces[T] {
	return func(write func([]T)) error {
		if !needed {
			write(values)
			return nil
		}
		var copied []T
		unit := 0
		for piece := range slices.Chunk(values, max(blockSize/length, 1)*length) {
			copied = append(copied[:0], piece...)
			for at := 0; at < len(copied); at, unit = at+length, unit+1 {
				edit(unit, copied[at:at+length])
			}
			write(copied)
		}
		return nil
	}
}
