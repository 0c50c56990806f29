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
	// Sparse rows are made dense if one value in DenseRowShare is stored.
	DenseRowShare = 4
	// A sparse feature is stored with its zeros if one row in DenseFeatureShare has it.
	DenseFeatureShare = 24
)

// From so many tags, an SVM reads the matrix of a working set from cached rows, if they are cheap
// or if they are expensive. On 3,000 dense rows that gains 1.5 times at 10 tags and 1.8 at 40.
const (
	ReuseRowsTags          = 16
	ReuseExpensiveRowsTags = 4
)

// ActiveSetRank is the largest rank of a kernel matrix for which internal/smo uses its active-set
// method. A step then takes a few milliseconds, by a count of its operations.
const ActiveSetRank = 256

// RadixSortLength is the length above which metrics sorts scores by radix, not by comparison. It is an estimate.
const RadixSortLength = 256

// Indexes (internal/exact, internal/ivf, lsh), in nanoseconds. They were fitted to profiles of single
// queries under AVX-512, on rows larger than the caches. They are the same on every path, since an index saves sums of them.
const (
	FilterCost           = 2        // calling a filter
	FindCost             = 20       // looking up an ID, in a segment and in a set
	CollectCost          = 3        // noting a row that a scan has passed
	GatherByteCost       = 1.0 / 40 // fetching a byte of a scattered row, beyond scanning it
	CellCost             = 220      // starting on a cell of an inverted file
	CodeByteCost         = 1.0 / 25 // a byte of its codes
	ForecastCost         = 0.2      // a cell's term in the risk of stopping
	OfferCost            = 15       // putting a row on the shortlist
	RefineCost           = 25       // fetching a row's fine code
	HammingWordCost      = 8.0 / 50 // a word of a binary code
	ProjectionCost       = 0.04     // a multiply-add of projecting one query
	LeastApproximateCost = 15_000   // an exact search that no approximate one beats
)

// MeasureCost is that of fetching a dense row and computing its distance in float64.
func MeasureCost(dim int) float64 { return 60 + 0.25*float64(dim) }

// FetchCost is that of copying one of many scattered rows, out of so many. In a matrix far larger
// than the caches, the CPU must also look up the address of each row's page.
func FetchCost(dim, rows int) float64 {
	if float64(dim)*float64(rows) > 1<<24 {
		return MeasureCost(dim)/2 + 60
	}
	return MeasureCost(dim) / 2
}

// ScoreCost is that of the distance in float32 to a row that is in cache.
func ScoreCost(dim int) float64 { return 0.5 + float64(dim)/50 }

// ScanCost is that of one row of [Codes], for each of so many queries that scan it together.
func ScanCost(width, queries int) float64 {
	return float64(width+12) / min(50*float64(queries), 400)
}

// Linear solvers (internal/linfit), in nanoseconds, from CPU profiles on one AVX2 core.
const (
	DenseValueCost     = 0.15 // a stored value, in a float32 pass with one score
	DensePanelCost     = 0.35 // the same with up to 16 scores
	SparseValueCost    = 1.2  // the same for sparse rows
	HessianProductCost = 0.01 // a product in a float32 Hessian of dense rows
	Product64Cost      = 0.1  // a product in a float64 matrix product or factorisation
	SparsePairCost     = 1.0  // a product of two values of a sparse row
	LossPieceCost      = 120  // a piece of a loss, in a step of the interior-point method
)
