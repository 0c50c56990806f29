// Package dataset reads and writes the files in which learning data travel.
//
//	LIBSVM               sparse rows with their targets     [LIBSVM]
//	CSV                  numbers and text, with targets     [CSV]
//	.npy                 NumPy arrays                       [ReadNPY], [ReadNPYArray], [NPYBatches]
//	fvecs, bvecs, ivecs  vectors and their true neighbours  [ReadFvecs], [ReadBvecs], [ReadIvecs]
//	IDX                  images and labels, as in MNIST     [ReadIDX], [ReadIDXArray]
//	TREC                 search results and judgements      [ReadRun], [Qrels]
//
// Readers take an [io.Reader] and do their own buffering. Wrap a compressed file
// in gzip.NewReader or the like. An error gives the line or record and the cause,
// wraps a sentinel of package marginal or the reader's own error, and comes with
// no data. Writers check all the data before the first byte, and what they write
// reads back exactly. A format's Like method reads a test file with the columns
// and labels of the training file.
//
// # Cost
//
// Time and memory are linear in the bytes that arrive, whatever a header or an
// index claims; only tags cost more, a byte for each row and tag. Hand a binary
// reader the *os.File itself: it then learns the size, and allocates just the result.
// From a stream, .npy and IDX need a seventh more. LIBSVM files, and from a stream fvecs
// and Fortran-order arrays, need twice the result for a moment.
// A CSV file is held in memory while it is read.
package dataset
