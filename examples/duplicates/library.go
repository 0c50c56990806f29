package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/vision"
)

const (
	indexedKeys = 100 // of an image; all later changes must delete as many
	queryKeys   = 150 // more, since a crop shows only some
	spare       = 8   // neighbours and candidates beyond the matches asked for
	keyRecall   = 0.5 // is enough: a copy has many keys, and near ones are the easiest to find

	turnedRadius = 0.01 // for a layout another way up, which has seven more chances to match

	// The distance beyond which pictures refute their layouts. Unrelated photographs are near 1, but pages
	// of text share their lines, and are near 0.4. A copy of a picture rich in keypoints is much nearer.
	unlike, unlikeIfRich = 0.5, 0.15
	richKeys             = 30
	mostStretch          = 1.5 // of one side against the other, that keypoints survive
)

var settings = collection.Settings{
	Dim: vision.KeyDim, Metric: knn.Cosine, Recall: 0.99,
	Attributes: map[string]collection.Kind{"id": collection.KindInt},
}

// A library keeps image 7 as the item "7", which has its layout, its fingerprint and the
// attribute "id", and the items "7/0", "7/1" and so on, which have its fingerprint's keys.
type library struct{ *collection.Collection }

type match struct {
	ID       int64   `json:"id"`
	Distance float64 `json:"distance"`
}

func layoutItem(id int64, layout []float32) collection.Item {
	return collection.Item{Key: fmt.Sprint(id), Vector: layout, Attributes: collection.Attributes{"id": collection.Int(id)}}
}

// itemKeys returns all that an image can have.
func itemKeys(id int64) []string {
	keys := []string{fmt.Sprint(id)}
	for i := range indexedKeys {
		keys = append(keys, fmt.Sprint(id, "/", i))
	}
	return keys
}

// put adds or replaces an image, in one durable write.
func (l library) put(ctx context.Context, id int64, d description) (err error) {
	batch := collection.Batch{Delete: itemKeys(id), Put: []collection.Item{layoutItem(id, d.layout)}}
	if batch.Put[0].Payload, err = d.fingerprint.MarshalBinary(); err != nil {
		return err
	}
	keys := d.fingerprint.Keys(indexedKeys)
	for i := range keys.Len() {
		batch.Put = append(batch.Put, collection.Item{Key: batch.Delete[1+i], Vector: keys.Row(i)})
	}
	_, err = l.Write(ctx, batch)
	return err
}

func (l library) remove(ctx context.Context, id int64) (found bool, err error) {
	deleted, err := l.Delete(ctx, itemKeys(id)...)
	return deleted > 0, err
}

// search returns up to k images within the radius, by their layouts or once aligned.
func (l library) search(ctx context.Context, d description, k int, radius float64) ([]match, error) {
	distances, err := l.byLayout(ctx, d.layout, k, radius)
	if err != nil {
		return nil, err
	}
	candidates, err := l.propose(ctx, d.fingerprint, k+spare)
	if err != nil {
		return nil, err
	}
	for _, key := range candidates {
		if _, alike := distances[key]; !alike {
			distances[key] = math.Inf(1)
		}
	}
	matches := []match{}
	for key, byLayout := range distances {
		item, err := l.Get(ctx, key)
		if errors.Is(err, collection.ErrNotFound) {
			continue // it has just been removed
		} else if err != nil {
			return nil, err
		}
		distance, err := judge(ctx, d.fingerprint, item.Payload, byLayout)
		if err != nil {
			return nil, err
		} else if distance <= radius {
			matches = append(matches, match{item.Attributes["id"].Int(), distance})
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID)) })
	return matches[:min(k, len(matches))], nil
}

// judge returns the distance to a stored image, given that between the layouts. Those are
// alike for any two photographs in the same bright frame, or pages of text, so the pictures can refute them.
func judge(ctx context.Context, f *vision.Fingerprint, payload []byte, byLayout float64) (float64, error) {
	if len(payload) == 0 { // it came from a file of layouts
		return byLayout, nil
	}
	var stored vision.Fingerprint
	if err := stored.UnmarshalBinary(payload); err != nil {
		return 0, err
	}
	likeness, err := f.Compare(ctx, &stored)
	if !math.IsInf(byLayout, 1) {
		limit, rich, storedRich := unlike, isRich(f), isRich(&stored)
		if rich || storedRich {
			limit = unlikeIfRich
		}
		stretch := float64(f.Size().X) * float64(stored.Size().Y) / float64(f.Size().Y) / float64(stored.Size().X)
		if rich && storedRich && max(stretch, 1/stretch) < mostStretch && likeness.Distance > limit { // a copy would have been aligned
			return likeness.Distance, err
		}
		if overlay, ok := f.Overlay(&stored); ok && overlay > limit {
			byLayout = max(byLayout, overlay)
		}
	}
	return min(byLayout, likeness.Distance), err
}

func isRich(f *vision.Fingerprint) bool { return f.Keys(richKeys).Len() == richKeys }

// byLayout returns, by their items' keys, the distances of images whose layouts are near. If none is a copy
// it tries every other way up, since a file of layouts can hold those of images whose Exif orientation was missed.
func (l library) byLayout(ctx context.Context, layout []float32, k int, radius float64) (map[string]float64, error) {
	distances := map[string]float64{}
	for way := range 8 {
		page, err := l.Search(ctx, turn(layout, way), k, collection.Where(collection.Exists("id")), collection.Within(radius))
		if err != nil {
			return nil, err
		}
		for _, hit := range page.Hits {
			if known, ok := distances[hit.Key]; !ok || hit.Distance < known {
				distances[hit.Key] = hit.Distance
			}
		}
		if way == 0 && len(page.Hits) > 0 && page.Hits[0].Distance <= vision.CopyDistance {
			break
		}
		radius = min(radius, turnedRadius)
	}
	return distances, nil
}

// propose returns the n images whose keys are most like those of f. Each key of f votes once
// for the image of each of its neighbours, by how much nearer that is than the last of them
// (Jégou, Douze and Schmid, 2011). So a key that is common everywhere counts for little.
func (l library) propose(ctx context.Context, f *vision.Fingerprint, n int) ([]string, error) {
	pages, err := l.SearchBatch(ctx, f.Keys(queryKeys), min(n, 50), collection.Recall(keyRecall))
	if err != nil {
		return nil, err
	}
	votes := map[string]float64{}
	for _, page := range pages {
		voted := map[string]bool{}
		for _, hit := range page.Hits {
			if image, _, _ := strings.Cut(hit.Key, "/"); !voted[image] {
				margin := 1 - hit.Distance/max(page.Hits[len(page.Hits)-1].Distance, 1e-9)
				votes[image], voted[image] = votes[image]+margin*margin, true
			}
		}
	}
	images := slices.SortedFunc(maps.Keys(votes), func(a, b string) int { return cmp.Or(cmp.Compare(votes[b], votes[a]), cmp.Compare(a, b)) })
	return images[:min(n, len(images))], nil
}
