package calib_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm"
	"github.com/marginal/marginal/svm/linear"
)

// The classes are far apart, and the last is one group, so some fold never trains on it.
func TestLabelInOneGroup(t *testing.T) {
	const n = 90
	rows := func(seed uint64, classes int, oneTag bool) marginal.Dataset {
		data := scored(seed, n, classes, 12)
		x, y := marginal.Dense{Dim: classes}, marginal.Tags{Labels: marginal.NewLabels("boat")}
		for i := range n {
			group, mark := int64(i), marginal.Negative
			if i%classes == classes-1 {
				group, mark = n, marginal.Positive
			}
			x.Data = append(x.Data, data.X.(marginal.Dense).Row(i)[:classes]...)
			data.Groups, y.Marks = append(data.Groups, group), append(y.Marks, mark)
		}
		if data.X = x; oneTag {
			data.Y = y
		}
		return data
	}
	views := func(x marginal.Input) marginal.Input { return marginal.Views{{X: x}, {X: x}} }
	for _, c := range []struct {
		classes int
		oneTag  bool
	}{{2, false}, {3, false}, {3, true}} {
		for _, base := range []marginal.Trainer{svm.Classifier{}, linear.Classifier{}, linear.Classifier{Loss: linear.Log}, knn.Classifier{}} {
			for _, trainer := range []marginal.Trainer{
				calib.Platt{Base: base}, calib.Platt{Base: base, Split: cv.HoldOut{}}, calib.Isotonic{Base: base},
				calib.Fusion{Learners: []marginal.Trainer{base}},
			} {
				train, test := rows(1, c.classes, c.oneTag), rows(2, c.classes, c.oneTag)
				if _, fused := trainer.(calib.Fusion); fused {
					train.X, test.X = views(train.X), views(test.X)
				}
				p := predict(t, trainer, train, test.X)
				require.Equal(t, test.Y, p.Decided, "%v %#v", c, trainer)
				require.InDelta(t, 1/float64(c.classes), meanProbability(p, p.Columns()-1), 0.05, "%v %#v", c, trainer)
			}
		}
	}
}
