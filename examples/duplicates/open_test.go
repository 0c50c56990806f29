package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/lsh"
)

// TestMain lets a test run the program, to kill it.
func TestMain(m *testing.M) {
	if os.Getenv("DUPLICATES_MAIN") == "" {
		os.Exit(m.Run())
	}
	main()
}

func TestAKillLosesNoAcknowledgedWrite(t *testing.T) {
	path, file := filepath.Join(t.TempDir(), "index"), asPNG(t, leaves(1))
	var acknowledged []int64
	for round := range 3 {
		server := exec.CommandContext(t.Context(), os.Args[0], "-index", path, "-address", "127.0.0.1:0")
		server.Env = append(os.Environ(), "DUPLICATES_MAIN=1")
		log, err := server.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, server.Start())
		greeting, err := bufio.NewReader(log).ReadString('\n')
		require.NoError(t, err)
		_, url, ok := strings.Cut(strings.TrimSpace(greeting), " is at ")
		require.True(t, ok, greeting)

		done := make(chan int64, 1000)
		var clients sync.WaitGroup
		for client := range 4 {
			clients.Go(func() {
				for id := int64(4000*round + 1000*client); ; id++ {
					request, _ := http.NewRequestWithContext(t.Context(), http.MethodPut, fmt.Sprint(url, "/images/", id), bytes.NewReader(file))
					reply, err := http.DefaultClient.Do(request)
					if err != nil || reply.Body.Close() != nil || reply.StatusCode != http.StatusNoContent {
						return
					}
					done <- id
				}
			})
		}
		go func() { clients.Wait(); close(done) }()
		for id := range done {
			if acknowledged = append(acknowledged, id); len(acknowledged)%6 == 0 {
				_ = server.Process.Kill() // it may be dead already
			}
		}
		require.Error(t, server.Wait())
	}
	images := opened(t, path)
	kept := found(t, newHandler(images), "?k=1000", asPNG(t, imaging.Rotate90(leaves(1))))
	require.GreaterOrEqual(t, len(acknowledged), 18)
	require.Subset(t, kept, acknowledged)
	require.Equal(t, len(kept)*(1+indexedKeys), images.Len(), "each image is whole")
}

// testdata/layouts.mrgl was saved by this program when it kept a file. It holds clouds(id) for IDs
// from 0 to 19, less 13. layouts.json is its answer to a search for clouds(99), with k=5 and radius=2.
func savedIndex(t *testing.T) (path string, saved []byte) {
	t.Helper()
	saved, err := os.ReadFile("testdata/layouts.mrgl")
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "index")
	require.NoError(t, os.WriteFile(path, saved, 0o600))
	return path, saved
}

func TestASavedIndexIsTakenOver(t *testing.T) {
	answer, err := os.ReadFile("testdata/layouts.json")
	require.NoError(t, err)
	var then response
	require.NoError(t, json.Unmarshal(answer, &then))
	for name, interrupt := range map[string]func(t *testing.T, path string){
		"at once": func(*testing.T, string) {},
		"after a part of another import": func(t *testing.T, path string) {
			draft, err := collection.Open(t.Context(), path+".importing", settings)
			require.NoError(t, err)
			require.NoError(t, draft.Put(t.Context(), layoutItem(13, slices.Repeat([]float32{1}, settings.Dim))))
			require.NoError(t, draft.Close())
		},
		"through a link": func(t *testing.T, path string) {
			if err := os.Symlink("index", path+".link"); err != nil {
				t.Skip(err)
			}
			images, err := openLibrary(t.Context(), path+".link")
			require.NoError(t, err)
			require.NoError(t, images.Close())
			require.DirExists(t, path)
		},
		"between the renamings": func(t *testing.T, path string) {
			require.NoError(t, importLayouts(t.Context(), path+".importing", path))
			require.NoError(t, os.Rename(path, path+".old"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path, saved := savedIndex(t)
			interrupt(t, path)
			images, err := openLibrary(t.Context(), path)
			require.NoError(t, err)
			require.Equal(t, http.StatusNoContent, ask(t, newHandler(images), "DELETE /images/4", nil).Code)
			require.NoError(t, images.Close())

			images = opened(t, path)
			require.Equal(t, 18, images.Len())
			require.Equal(t, []int64{7}, found(t, newHandler(images), "", asPNG(t, clouds(7))))
			for _, upright := range []func(image.Image) *image.NRGBA{
				imaging.FlipH, imaging.FlipV, imaging.Rotate90, imaging.Rotate180, imaging.Rotate270, imaging.Transpose, imaging.Transverse,
			} { // as if its Exif orientation was missed when it was indexed
				require.Equal(t, []int64{7}, found(t, newHandler(images), "", asPNG(t, upright(clouds(7)))))
			}
			var now response
			require.NoError(t, json.Unmarshal(ask(t, newHandler(images), "POST /search?k=5&radius=2", asPNG(t, clouds(99))).Body.Bytes(), &now))
			require.Len(t, now.Matches, len(then.Matches))
			for i, want := range then.Matches {
				require.Equal(t, want.ID, now.Matches[i].ID)
				require.InDelta(t, want.Distance, now.Matches[i].Distance, 1e-6)
			}
			kept, err := os.ReadFile(path + ".old")
			require.NoError(t, err)
			require.Equal(t, saved, kept)
		})
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	path, _ := savedIndex(t)
	require.NoError(t, os.WriteFile(path+".old", nil, 0o600))
	_, err := openLibrary(t.Context(), path)
	require.ErrorContains(t, err, "index.old, which exists")
	require.NoError(t, os.Remove(path+".old"))

	require.NoError(t, os.WriteFile(path, []byte("some notes that are not an index"), 0o600))
	_, err = openLibrary(t.Context(), path)
	require.ErrorIs(t, err, marginal.ErrFormat)

	other, err := lsh.Cells{}.Build(t.Context(), marginal.Dense{Dim: 3}, nil)
	require.NoError(t, err)
	require.NoError(t, marginal.SaveFile(path, other))
	_, err = openLibrary(t.Context(), path)
	require.ErrorContains(t, err, "something else")
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)

	opened(t, path+"2")
	_, err = openLibrary(t.Context(), path+"2")
	require.ErrorIs(t, err, collection.ErrLocked)
}
