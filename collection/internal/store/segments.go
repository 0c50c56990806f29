//go:build unix || windows

package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/marginal/marginal/collection/internal/wire"
	"github.com/marginal/marginal/internal/search"
)

// A Segment names the files of a segment.
type Segment = search.SegmentFiles

// Names are random, so that a file of another collection or of an older backup is never taken for the right one.
var segmentName = regexp.MustCompile(`^[0-9a-f]{16}\.segment$`)

func filesOf(segments []Segment) (names []string) {
	for _, segment := range segments {
		names = append(names, segment.Rows, segment.Index)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (tx *Tx) putSegments(segments []Segment) error {
	var record []byte
	for _, segment := range segments {
		record = wire.AppendBytes(wire.AppendBytes(record, segment.Rows), segment.Index)
	}
	return tx.Put(Catalog, segmentsKey, record)
}

func (tx *Tx) readSegments() (segments []Segment, err error) {
	err = tx.Read(Catalog, segmentsKey, func(r *wire.Reader) {
		for r.More() {
			segments = append(segments, Segment{Rows: string(r.Bytes()), Index: string(r.Bytes())})
		}
		for _, name := range filesOf(segments) {
			r.Require(segmentName.MatchString(name))
		}
	})
	return segments, err
}

// Segments returns the committed list.
func (s *Store) Segments() []Segment {
	s.committing.Lock()
	defer s.committing.Unlock()
	return s.segments
}

// segmentFiles lists those in the directory.
func (s *Store) segmentFiles() (names []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if segmentName.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Leftovers returns the files that a crash has left. It must be called before any Create.
func (s *Store) Leftovers() ([]string, error) {
	names, err := s.segmentFiles()
	return append(without(names, s.Segments()), databaseName+temporary), err
}

func without(names []string, segments []Segment) []string {
	listed := filesOf(segments)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(listed, name) })
}

// Create implements [search.Folder].
func (s *Store) Create(write func(io.Writer) error) (name string, err error) {
	var random [8]byte
	rand.Read(random[:])
	name = fmt.Sprintf("%x.segment", random)
	if err := s.disk.createFile(filepath.Join(s.dir, name), write); err != nil {
		return "", err
	}
	if err := s.disk.syncDirectory(s.dir); err != nil {
		s.Discard(name)
		return "", err
	}
	return name, nil
}

// Open implements [search.Folder].
func (s *Store) Open(name string) (*os.File, error) {
	path := filepath.Join(s.dir, name)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(path, errors.New("it is missing"))
	}
	return f, err
}

// Discard implements [search.Folder]. A file that cannot be removed is among the next leftovers.
func (s *Store) Discard(name string) { _ = s.disk.remove(filepath.Join(s.dir, name)) }

// Commit implements [search.Folder]. An entry of [Vectors] has the key of its last ID.
func (s *Store) Commit(segments []Segment, unsavedFrom int64) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	attempted := false
	err := s.Update(func(tx *Tx) error {
		if attempted = true; unsavedFrom > 0 {
			if err := tx.Delete(Vectors, 0, unsavedFrom-1); err != nil {
				return err
			}
		}
		return tx.putSegments(segments)
	})
	if attempted && errors.Is(err, ErrReopen) {
		s.undecided = slices.Clone(segments) // either list may be the one on the disk
	}
	files := filesOf(slices.Concat(s.segments, segments))
	if err == nil {
		s.segments = slices.Clone(segments)
	}
	for _, name := range without(files, slices.Concat(s.segments, s.undecided)) {
		s.Discard(name)
	}
	return err
}
