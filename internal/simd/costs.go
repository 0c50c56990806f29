package simd

// This file is the one table of the costs and thresholds that choose between methods. They
// affect speed and rounding, never correctness. They are fixed, and not timed as a program
// runs, so that one CPU path always makes the same choices.

// Costs holds the times, in nanoseconds, that depend on the CPU path.
type Costs struct {
	// MultiplyAdd is one float32 multiply-add of a packed matrix product.
	MultiplyAdd float64
}

// PathCosts returns the costs of the path in use. They come from BenchmarkMultiplyAdd
// on one core of an AMD EPYC. NEON is not measured: it is AVX2 at half the vector width.
func PathCosts() Costs {
	switch {
	case active.avx512:
		return Costs{MultiplyAdd: 0.0086}
	case active.avx2:
		return Costs{MultiplyAdd: 0.017}
	case active.neon:
		return Costs{MultiplyAdd: 0.034}
	}
	return Costs{MultiplyAdd: 0.40}
}

// MultiplyAdds returns how many multiply-adds take the given nanoseconds on the path in use.
func MultiplyAdds(nanoseconds float64) int { return int(nanoseconds/PathCosts().MultiplyAdd + 0.5) }

// Kernel values (internal/gram, svm). These are estimates that were tuned on whole fits and
// Gram matrices under AVX-512; none was timed alone.
const (
	// Vector code, in multiply-adds, which scale with the path.
	KernelFinishAdds    = 16 // the exponential or power of a dense value
	ChiSquaredAdds      = 8  // a term of χ², with its division
	SparseFinishAdds    = 32 // the distance and the exponential of a sparse value
	FrequentFeatureAdds = 3  // a term of a sparse feature that is stored with its zeros

	// Scalar code and memory traffic, in nanoseconds on every path.
	PostingCost     = 0.55 // a term from a postings list
	PostingListCost = 43   // finding a short list and leaving it, mostly in mispredicted branches
	GatherCost      = 0.55 // reading a value of a precomputed matrix
	CustomTermCost  = 2.2  // a term of a user's kernel
	TransposeCost   = 0.41 // copying a float32 across the diagonal
	FreshValueCost  = 2.2  // writing a float32 to memory that was never touched

	// DirectDistanceDims is the most features for which distances are summed from differences.
	// That takes twice the instructions of a product, but no second pass over close pairs,
	// which are common in few dimensions.
	DirectDistanceDims = 32
	// Sparse rows are made dense if one value in DenseRowShare is stored, and a single
	// feature if one row in DenseFeatureShare has it.
	DenseRowShare, DenseFeatureShare = 4, 24
)

// The SVM solver (internal/smo), tuned likewise.
const (
	// Shrinking repays its second matrix from so many variables, and so many free ones.
	ShrinkVariables, ShrinkFree = 16384, 512
	// ActiveSetRank is the largest rank at which a step of the active-set method takes a few milliseconds.
	ActiveSetRank = 256
)

// RadixSortLength is the length above which metrics sorts scores by radix, not by comparison. It is an estimate.
const RadixSortLength = 256
