// Package collection keeps vectors under string keys in a directory, with attributes to
// filter by and a payload for each. Choose it over packages knn and lsh when writes must
// survive a crash, or the rows do not fit in memory.
//
//	photos, err := collection.Open(ctx, "photos.db", collection.Settings{Dim: 768, Metric: knn.Cosine})
//	err = photos.Put(ctx, collection.Item{Key: "v17/240", Vector: v, Attributes: attributes})
//	page, err := photos.Search(ctx, query, 10, collection.Where(collection.Equal("tenant", "acme")))
//
// A write is atomic, is on the disk when it returns, and is seen by the next search.
// Searches are those of lsh.Cells, over mapped files that are merged in the background.
// Keys, attributes, payloads and recent vectors are in a bbolt database.
//
// The package is empty on systems other than Unix and Windows.
//
// # References
//
//   - O'Neil, Cheng, Gawlick and O'Neil, "The log-structured merge-tree", 1996.
//   - Chan and Ioannidis, "Bitmap index design and evaluation", 1998.
//   - Chambi, Lemire, Kaser and Godin, "Better bitmap performance with Roaring bitmaps", 2016.
package collection
