package knn

import (
	"github.com/marginal/marginal/internal/topk"
)

// An Option changes one search; the zero Option changes nothing. Its function, if it has
// one, may be called for any row, in any order, and from several goroutines in a batch.
// It must give one answer for one ID.
type Option topk.Option

// Filter limits a search to the rows that allow accepts. It acts during the search,
// so there are k hits if it accepts k rows. With several filters, all must accept.
// If allow is nil, the search fails with ErrSetting; for no filter, pass the zero Option.
func Filter(allow func(id int64) bool) Option { return Option(topk.Filter(allow)) }

// Among limits a search to the rows with these IDs, as a [Filter] would, but in a time that follows
// the set where that is small. IDs that the index lacks are passed over, and with no IDs there are no
// hits. It sorts a copy of ids, so keep the option if many searches share a large set.
func Among(ids []int64) Option { return Option(topk.Among(topk.NewSet(ids))) }

// After asks for the next page, given the hits of all earlier ones. No row is on two pages, even
// if the index is approximate or changes in between, and a row that an approximate search has missed
// can still come later. Under [Distinct] or [PerGroup], the earlier hits count against their groups.
func After(shown []Hit) Option { return Option(topk.After(shown)) }

// Distinct keeps only the nearest row of each group, so that k hits are k different
// videos, say, rather than k frames of one. A search takes at most one.
// If group is nil, the search fails with ErrSetting.
func Distinct(group func(id int64) int64) Option { return PerGroup(1, group) }

// PerGroup is [Distinct] for the n nearest rows of each group. k still counts hits, not groups.
func PerGroup(n int, group func(id int64) int64) Option { return Option(topk.PerGroup(n, group)) }

// Recall sets the recall of one search or batch, in place of the one that an approximate
// index was built for. Exact indexes accept it and stay exact. A search takes at most
// one, and fails with ErrSetting unless r is above 0 and up to 1.
func Recall(r float64) Option { return Option(topk.Recall(r)) }

// Allows reports whether a row passes the option, for a [Searcher] of one's own.
// No row passes an option that a search would refuse.
func (o Option) Allows(id int64) bool { return topk.Option(o).Allows(id) }

// Group returns a row's group, and false if the option is not [Distinct] or [PerGroup].
// It is for a [Searcher] of one's own. [Merge] applies all options to a list of candidates.
func (o Option) Group(id int64) (group int64, ok bool) { return topk.Option(o).Group(id) }

// Recall returns the recall that is asked for, and false if the option is not a valid
// [Recall]. It is for a [Searcher] of one's own.
func (o Option) Recall() (r float64, ok bool) { return topk.Option(o).Recall() }
