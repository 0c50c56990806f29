package linear

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/internal/huge"
	"github.com/marginal/marginal/internal/lbfgs"
	"github.com/marginal/marginal/internal/seq"
)

// Among classes that are learnt together, an outlier holds its own class's weight level with
// those of some rivals, and leaves the others free. A relaxation then takes the feature twice. One
// copy has the outliers, and tiny weights. The other lacks them, and its weights are tied
// within each group of classes that are level. The feature's weights are the sums.

// A tie makes one variable of a problem a copy of another.
type tie struct{ follower, leader int }

// follow sets the followers among some variables.
func (p *problem) follow(v []float32) {
	for _, t := range p.ties {
		v[t.follower] = v[t.leader]
	}
}

// tied returns f as a function of the leaders. It moves the followers' L1 penalties to
// them, and adds the cross terms of the twins' L2 penalties.
func (p *problem) tied(f lbfgs.Func, l1 []float32) lbfgs.Func {
	if p.twins == nil {
		return f
	}
	gather := func(v []float32) {
		for _, t := range p.ties {
			v[t.leader], v[t.follower] = v[t.leader]+v[t.follower], 0
		}
	}
	if l1 != nil {
		gather(l1)
	}
	var all []float32
	return func(ctx context.Context, v, gradient []float32) (float64, error) {
		all = append(all[:0], v...)
		p.follow(all)
		value, err := f(ctx, all, gradient)
		for i := 0; i < len(p.twins) && p.penalty == L2; i++ {
			a, b := p.twins[i][0], p.twins[i][1]
			value += float64(all[a]) * float64(all[b])
			gradient[a], gradient[b] = gradient[a]+all[b], gradient[b]+all[a]
		}
		gather(gradient)
		return value, err
	}
}

// tie joins the class of each outlier that was let in to the best rival outside its group,
// unless that is far behind. It reports whether it joined any.
func (r *relaxation) tie(scores []float32) (joined bool) {
	const farBehind = -20
	before := map[int][]int{} // so that rows of one class and sign agree on the rival
	for _, o := range r.x.outliers {
		if r.k == 1 || r.out[o.row] {
			continue
		}
		if r.groups[o.feature] == nil {
			r.groups[o.feature] = seq.Range[int](0, r.k)
		}
		group, own := r.groups[o.feature], r.class[o.row]
		if before[o.feature] == nil {
			before[o.feature] = slices.Clone(group)
		}
		from, best := -1, float32(farBehind)
		for c, score := range scores[o.row*r.k:][:r.k] {
			if was := before[o.feature]; score > best && was[c] != was[own] {
				from, best, joined = group[c], score, true
			}
		}
		for c := range group {
			if group[c] == from {
				group[c] = group[own]
			}
		}
	}
	return joined
}

// untied reports whether a weight is free in the second copy of its feature.
func (r *relaxation) untied(at weight) bool {
	group := r.groups[at.feature]
	return group != nil && slices.Index(group, group[at.column]) == at.column && !slices.Contains(group[at.column+1:], group[at.column])
}

// repeat gives p the ties and twins of the features that need a second copy, and returns those.
func (r *relaxation) repeat(p *problem) (features []int) {
	for _, j := range slices.Sorted(maps.Keys(r.groups)) {
		group, first := r.groups[j], (r.x.dim+len(features))*r.k
		if slices.Min(group) == slices.Max(group) {
			continue
		}
		features = append(features, j)
		for c := range group {
			if leader := slices.Index(group, group[c]); leader != c {
				p.ties = append(p.ties, tie{first + c, first + leader})
			}
			p.twins = append(p.twins, [2]int{j*r.k + c, first + c})
		}
	}
	return features
}

// merge adds the weights of the second copies of some features to those of the first. It
// rounds away from walls, since the tiny weights may be under the precision of the sums.
func (r *relaxation) merge(s *solution, features []int) {
	walls, _ := r.walls()
	for place, j := range features {
		for c := range r.k {
			tiny, tied := s.weights[j*r.k+c], s.weights[(r.x.dim+place)*r.k+c]
			sum := tiny + tied
			if wall, lost := walls[weight{j, c}], tiny-(sum-tied); lost > 0 && wall.below && !wall.above || lost < 0 && wall.above && !wall.below {
				sum = math.Nextafter32(sum, sum+float32(math.Copysign(math.MaxFloat32/2, float64(lost))))
			}
			if s.weights[j*r.k+c] = sum; r.penalty == L1 {
				s.objective += math.Abs(float64(sum)) - math.Abs(float64(tiny)) - math.Abs(float64(tied))
			}
		}
	}
	s.weights = s.weights[:r.x.dim*r.k]
}

// repeating returns a copy of the rows, with some features again at the end.
func (x *design) repeating(ctx context.Context, features []int) (matrix, error) {
	_, dense := x.matrix.(*denseMatrix)
	out := marginal.Sparse{Offsets: []int{0}, Values: huge.Dirty[float32](x.size + x.n*len(features))[:0], Dim: x.dim + len(features)}
	for i := 0; i < x.n && ctx.Err() == nil; i++ {
		columns, values := x.row(i)
		out.Columns, out.Values = append(out.Columns, columns...), append(out.Values, values...)
		for place, j := range features {
			if value := x.at(i, j); value != nil {
				if out.Values = append(out.Values, *value); !dense {
					out.Columns = append(out.Columns, int32(x.dim+place))
				}
			}
		}
		out.Offsets = append(out.Offsets, len(out.Values))
	}
	if dense {
		return &denseMatrix{marginal.Dense{Data: out.Values, Dim: out.Dim}}, ctx.Err()
	}
	return &sparseMatrix{out}, ctx.Err()
}
