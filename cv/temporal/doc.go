// Package temporal runs a [cv.Search] on many machines, through a Temporal server.
//
// Each machine runs a [Worker] that knows the search by name and can load its data.
// The caller's [Search.Fit] returns what [cv.Search.Fit] would, bit for bit if the
// machines have the same SIMD path and memory enough for the learner's caches. If a
// worker dies, another repeats only the batches that it was running.
//
// Neither settings nor data travel: only the name, a reference to the data, hashes
// of both, batch numbers and scores. A worker whose search or data differ from the
// caller's ends the search with [ErrMismatch].
//
// Choose it when a search takes minutes or more on one machine. The batches are those
// of [cv.Plan], so an SVM grid has one for each kernel, with all its folds and values
// of C. Each costs a few calls to the server. Every worker holds all the data, and so
// does the caller, which refits the winner.
//
// # What is compared
//
// The hashes cover the features, targets, weights and groups, the folds, the batches,
// the measure, and the name and every field of each candidate. They follow pointers,
// and leave out the types of packages sync and sync/atomic and any field with the tag
// `fingerprint:"-"`. Give that tag to a field of your own Trainer or Input that is
// neither a setting nor data, such as a logger or a cache.
//
// No hash sees code, or the variables that a function in a Trainer has captured: a
// function counts by its name, and a literal by its file and line. Give the search a
// new name when these change. A measure is compared by its score on a made-up prediction.
//
// # Limits
//
// A search has at most 50,000 fits, that is candidates times folds, so that its table
// stays within Temporal's payload limit of 2 MB. It takes at most 1,000 activities, of
// which 256 are pending at once; where there are more batches, an activity runs several.
package temporal
