// Package feature prepares rows for learners and indexes.
//
// Each step is a struct of settings whose zero value works. It is a
// [marginal.Step], and its Fit method returns a transformer that is immutable,
// safe for concurrent use and can be saved.
//
//   - [Standard] and [MinMax] bring features to like scales, as distances and
//     kernels need.
//   - [UnitLength] and [Power] normalise descriptors and histograms.
//   - [PCA] reduces the dimension, and can whiten.
//   - [KMeans] finds centres, such as a vocabulary of visual words.
//   - [GaussianMixture] estimates a density, and assigns rows softly.
//   - [Fisher], [VLAD] and [BagOfWords] pool [Sets] of local descriptors into rows.
//   - [Impute] and [OneHot] turn a table with text and missing values into rows.
//   - [Hashing] and [Dictionary] turn [Strings] into sparse rows.
//   - [MakeViews], [OnView], [SelectView] and [ConcatViews] make, change and merge [marginal.Views].
//   - A [Chain] makes one step of several.
//
// A [Pipeline] joins steps to a trainer. Use one wherever settings are tuned: it
// fits the steps inside each fold, so held-out rows never shape them.
//
// [ScalerParameters], [ProjectionParameters], [CodebookParameters], [MixtureParameters]
// and [VocabularyParameters] make transformers that were fitted elsewhere, and [Parameters]
// joins them to a predictor.
//
// Sparse rows give the same values as their dense equals, up to rounding. A row of
// weight 3 counts as three copies, so variances are divided by the total weight.
// A [marginal.Structured] input keeps its graphs while its nodes are transformed.
// A result that would overflow float32 is [marginal.ErrNotFinite].
//
// # Cost
//
// Scaling and hashing take time linear in the stored values. For n rows of d
// features, PCA takes O(nd² + d³) or O(n²d + n³), or O(ndk) an iteration for k
// components where that is less. An iteration of k-means takes O(ndk). For sparse
// rows, read the number of stored values for nd. An iteration of a mixture, and the
// pooling of n descriptors, take O(ndk) too.
//
// # Papers
//
//   - Arandjelović and Zisserman, Three things everyone should know to improve
//     object retrieval, 2012.
//   - Arthur and Vassilvitskii, k-means++: the advantages of careful seeding, 2007.
//   - Csurka et al., Visual categorization with bags of keypoints, 2004.
//   - Dempster, Laird and Rubin, Maximum likelihood from incomplete data via the
//     EM algorithm, 1977.
//   - Jégou et al., Aggregating local image descriptors into compact codes, 2012.
//   - Lazebnik, Schmid and Ponce, Beyond bags of features, 2006.
//   - Perronnin, Sánchez and Mensink, Improving the Fisher kernel for large-scale
//     image classification, 2010.
//   - Rutishauser, Simultaneous iteration method for symmetric matrices, 1970.
//   - Sánchez, Perronnin and de Campos, Modeling the spatial layout of images
//     beyond spatial pyramids, 2012.
//   - Weinberger et al., Feature hashing for large scale multitask learning, 2009.
package feature
