// Package vision turns images into descriptors, so that a saved model goes from pixels to
// probabilities.
//
// [Images] is the input, from [Files], [Encoded] uploads, a [Loader] or images [InMemory].
// Each is decoded when a step needs it, so memory does not grow with the pixels of a
// collection. [Read] and [Decode] give one image. The descriptors are steps that learn
// nothing, for a [feature.Pipeline]:
//
//	DenseSIFT        local descriptors on a grid, to pool with feature.Fisher; the best for concepts
//	HOG              the layout of edges, as one row; for centred objects and thumbnails
//	ColourHistogram  the shares of colours, as one row; to fuse with the others
//	PerceptualHash   a short binary code; for copies that are only scaled or recompressed
//	SIFT             local descriptors at keypoints, which survive scaling and rotation
//
// A [Matcher] and a [Fingerprint] find copies that are cropped, turned or otherwise edited.
//
// All of them see an image upright, and laid on white where it is transparent. Samples are
// taken as they are stored: colour profiles are not applied.
//
// # Papers
//
//   - Swain and Ballard (1991), Color indexing.
//   - Lowe (2004), Distinctive image features from scale-invariant keypoints.
//   - Dalal and Triggs (2005), Histograms of oriented gradients for human detection.
//   - Fulkerson, Vedaldi and Soatto (2008), Localizing objects with smart dictionaries.
//   - Zauner (2010), Implementation and benchmarking of perceptual image hash functions.
//   - Arandjelović and Zisserman (2012), Three things everyone should know to improve object retrieval.
package vision
