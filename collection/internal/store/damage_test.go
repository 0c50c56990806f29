//go:build unix || windows

package store

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/testkit"
)

func valueOf(key int64, size int) []byte { return bytes.Repeat([]byte{byte(key + 1)}, size) }

// openFile opens a database with the given contents, and without syncs.
func openFile(t *testing.T, dir string, data []byte) (*Store, error) {
	s := &Store{path: filepath.Join(dir, databaseName)}
	require.NoError(t, os.WriteFile(s.path, data, fileMode))
	if err := s.openDatabase(len(data) == 0); err != nil {
		return s, err
	}
	s.db.NoSync, s.db.NoGrowSync = true, true
	if len(data) == 0 {
		return s, nil
	}
	return s, s.View(func(tx *Tx) (err error) {
		s.head, err = tx.readHead()
		return err
	})
}

// fileAfter returns a database after some updates, and what bbolt says each of its pages is.
func fileAfter(t *testing.T, data []byte, updates ...func(*Tx) error) (_ []byte, kinds map[int]string) {
	s, err := openFile(t, t.TempDir(), data)
	require.NoError(t, err)
	defer s.Close()
	for _, update := range updates {
		require.NoError(t, s.Update(update))
	}
	kinds = map[int]string{}
	require.NoError(t, s.db.Update(func(tx *bbolt.Tx) error {
		for number := 2; number < int(tx.Size()/pageSize); number++ {
			info, err := tx.Page(number)
			require.NoError(t, err)
			if kinds[number] = info.Type; info.Type != "free" {
				number += info.OverflowCount
			}
		}
		data, err = os.ReadFile(s.path)
		return err
	}))
	return data, kinds
}

func adding(sizes []int) func(*Tx) error {
	return func(tx *Tx) (err error) {
		for key, size := range sizes {
			err = cmp.Or(err, tx.Put(Items, int64(key), valueOf(int64(key), size)))
		}
		return err
	}
}

// The tree has three levels, and the deletions make bbolt merge leaves and branches.
func TestEveryPageThatACommitFreesWasChecked(t *testing.T) {
	const n = 1200
	r, rounds := rand.New(rand.NewPCG(1, 2)), testkit.Pick(10, 150)
	whole, _ := fileAfter(t, nil, adding(slices.Repeat([]int{1200}, n)))
	data, kinds := fileAfter(t, whole)
	for round := range rounds {
		if round%10 == 0 {
			data, kinds = fileAfter(t, whole)
		}
		spans := make([][2]int64, 1+r.IntN(4))
		for i := range spans {
			lo := r.Int64N(n)
			spans[i] = [2]int64{lo, lo + r.Int64N(2<<r.IntN(8))}
		}
		if round == 0 {
			spans[0] = [2]int64{0, 1} // a first child merges to its right
		}
		update := func(tx *Tx) (err error) {
			for _, span := range spans {
				err = cmp.Or(err, tx.Delete(Items, span[0], span[1]))
			}
			return err
		}
		next, nextKinds := fileAfter(t, data, update)

		dir, freed := t.TempDir(), 0
		s, err := openFile(t, dir, data)
		require.NoError(t, err)
		for number, kind := range kinds {
			if kind != "leaf" && kind != "branch" || nextKinds[number] != "free" {
				continue
			}
			at := int64(number*pageSize + 13) // the page now claims 256 more
			_, err := s.file.WriteAt([]byte{data[at] ^ 1}, at)
			require.NoError(t, err)
			if kind == "leaf" {
				err = s.Update(update)
			} else {
				_, err = checkLinks(s.path, int64(len(data)))
			}
			require.ErrorContains(t, err, "is damaged, or a link to it", "%s %d after %v", kind, number, spans)
			_, err = s.file.WriteAt(data[at:at+1], at)
			require.NoError(t, err)
			freed++
		}
		require.Positive(t, freed)
		require.NoError(t, s.Update(update))
		require.NoError(t, s.Close())
		data, kinds = next, nextKinds
	}
}

// Each bit of each header, table of elements, key and freelist is flipped in turn.
func TestDamagedPageIsRefusedOrHarmsOneValue(t *testing.T) {
	sizes := []int{900, 900, 900, 900, 900, 6000, 900, 900, 900, 5000, 900, 900}
	data, kinds := fileAfter(t, nil, adding(sizes[:7]), adding(sizes))
	var places []int
	for number, kind := range kinds {
		p, length := page(data[number*pageSize:]), 0
		switch kind {
		case "freelist":
			length = headerSize + 8*p.count()
		case "leaf", "branch":
			length = headerSize + elementSize*p.count()
			for i := range p.count() {
				key, value, _ := p.bounds(i)
				for at := key; at < value; at++ {
					places = append(places, number*pageSize+int(at))
				}
				if kind == "leaf" && string(p.key(i)) == bucketNames[Catalog] {
					for at := range bucketSize + headerSize + elementSize {
						places = append(places, number*pageSize+int(value)+at)
					}
				}
			}
		}
		for at := range length {
			places = append(places, number*pageSize+at)
		}
	}
	slices.Sort(places)

	step, dir, refused := testkit.Pick(23, 1), t.TempDir(), 0
	for bit := 0; bit < 8*len(places); bit += step {
		damaged := slices.Clone(data)
		damaged[places[bit/8]] ^= 1 << (bit % 8)
		s, err := openFile(t, dir, damaged)
		// The new value takes every free page, and the others rewrite every leaf.
		for _, key := range []int64{100, 0, 3, 6, 8, 11} {
			if err == nil {
				size := 100_000
				if key < 100 {
					size = sizes[key]
				}
				err = s.Update(func(tx *Tx) error { return tx.Put(Items, key, valueOf(key, size)) })
			}
		}
		if err != nil {
			require.ErrorIs(t, err, marginal.ErrFormat, "byte %d", places[bit/8])
			require.ErrorContains(t, err, s.path)
			refused++
		} else {
			lost := 0
			for key, size := range sizes {
				err := s.View(func(tx *Tx) error {
					value, err := tx.Get(Items, int64(key))
					require.True(t, err != nil || bytes.Equal(valueOf(int64(key), size), value))
					return err
				})
				if err != nil {
					require.ErrorIs(t, err, marginal.ErrFormat)
					lost++
				}
			}
			require.LessOrEqual(t, lost, 1, "byte %d", places[bit/8])
		}
		require.NoError(t, s.Close())
	}
	require.Greater(t, refused, 4*len(places)/step)
}

func TestFreelistMayNotNameAPageInUse(t *testing.T) {
	sizes := slices.Repeat([]int{5000}, 8)
	data, kinds := fileAfter(t, nil, adding(sizes[:2]), adding(sizes))
	var entry, continuations int
	for number, kind := range kinds {
		if kind == "freelist" {
			entry = number*pageSize + headerSize
		}
	}
	for number := range slices.Max(slices.Collect(maps.Keys(kinds))) {
		if kinds[number] == "free" {
			continue
		} else if number > 1 && kinds[number] == "" {
			continuations++
		}
		damaged := slices.Clone(data)
		native.PutUint64(damaged[entry:], uint64(number))
		s, err := openFile(t, t.TempDir(), damaged)
		require.NoError(t, s.Close())
		require.ErrorIs(t, err, marginal.ErrFormat, "page %d", number)
	}
	require.Greater(t, continuations, 4)
}

// A lost write, or a copy made while the file was written, leaves a page as an earlier commit had it.
func TestStalePageIsRefused(t *testing.T) {
	r, dir, refused := rand.New(rand.NewPCG(3, 4)), t.TempDir(), 0
	data, _ := fileAfter(t, nil, adding(slices.Repeat([]int{1200}, 30)))
	earlier := map[int][]page{} // the branches and freelists that each page has been
	for range 150 {
		lo := r.Int64N(30)
		var kinds map[int]string
		data, kinds = fileAfter(t, data, func(tx *Tx) error { return tx.Put(Items, lo, valueOf(lo, 1200)) })
		for number, kind := range kinds {
			if kind == "branch" || kind == "freelist" {
				earlier[number] = append(earlier[number], data[number*pageSize:][:pageSize])
			}
			if kind != "leaf" || len(earlier[number]) == 0 {
				continue
			}
			damaged := slices.Clone(data)
			copy(damaged[number*pageSize:], earlier[number][len(earlier[number])-1])
			for _, use := range []func(*Tx) error{
				func(tx *Tx) error { return tx.Delete(Items, 0, 30) },
				func(tx *Tx) (err error) {
					for key := range int64(30) {
						_, failure := tx.Get(Items, 29-key)
						err = cmp.Or(err, failure)
					}
					return err
				},
			} {
				s, err := openFile(t, dir, damaged)
				if err == nil {
					err = s.Update(use)
				}
				require.ErrorIs(t, err, marginal.ErrFormat)
				require.NoError(t, s.Close())
				refused++
			}
		}
	}
	require.Greater(t, refused, 100)
}

func TestCommitChecksTheFreelist(t *testing.T) {
	data, _ := fileAfter(t, nil, adding([]int{10}))
	s, err := openFile(t, t.TempDir(), data)
	require.NoError(t, err)
	defer s.Close()
	_, err = s.file.WriteAt([]byte{1}, int64(pageReader{s.file}.meta().freelist*pageSize+13))
	require.NoError(t, err)
	require.ErrorContains(t, s.Update(adding([]int{10})), "is damaged, or a link to it")
}

// Buckets grow out of their inline form and shrink back, and their own tree gets a branch.
func TestSoundDatabaseIsNeverRefused(t *testing.T) {
	branched := false
	for seed := range testkit.Pick(6, 120) {
		r, dir := rand.New(rand.NewPCG(uint64(seed), 5)), t.TempDir()
		keys, size := []int64{4, 40, 1500}[seed%3], []int{300, 3000, 30, 70_000}[seed%4]
		keys = min(keys, int64(2_000_000/size))
		var want [bucketCount]map[int64]int
		for b := range want {
			want[b] = map[int64]int{}
		}
		s, err := openFile(t, dir, nil)
		require.NoError(t, err)
		for range 60 {
			require.NoError(t, s.Update(func(tx *Tx) (err error) {
				for range 1 + r.IntN(4) {
					b, lo, deletes := Items+Bucket(r.IntN(int(bucketCount-Items))), r.Int64N(keys), r.IntN(3) == 0
					for key := range r.Int64N(keys/2) + 1 {
						if key += lo; deletes {
							delete(want[b], key)
							err = cmp.Or(err, tx.Delete(b, key, key))
						} else {
							want[b][key] = r.IntN(size)
							err = cmp.Or(err, tx.Put(b, key, valueOf(key, want[b][key])))
						}
					}
				}
				return err
			}), "seed %d", seed)
			pages := pageReader{s.file}
			branched = branched || pages.start(pages.meta().root).kind() == branchPage
			if r.IntN(8) == 0 {
				require.NoError(t, s.Close())
				require.NoError(t, s.openDatabase(false), "seed %d", seed)
				s.db.NoSync, s.db.NoGrowSync = true, true
			}
		}
		for b := Items; b < bucketCount; b++ {
			got := map[int64]int{}
			require.NoError(t, s.View(func(tx *Tx) error {
				return tx.Scan(b, 0, func(key int64, value []byte) error {
					got[key] = len(value)
					return nil
				})
			}))
			require.Equal(t, want[b], got)
		}
		require.NoError(t, s.Close())
	}
	require.True(t, branched)
}
