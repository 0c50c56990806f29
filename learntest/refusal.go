package learntest

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"

	"github.com/marginal/marginal"
)

// foreign is an input that no trainer knows.
type foreign int

func (f foreign) Len() int                       { return int(f) }
func (foreign) Subset(rows []int) marginal.Input { return foreign(len(rows)) }

type badInput struct {
	what string
	x    marginal.Input
	want error
}

// badInputs returns inputs of n rows that neither a trainer nor a model may accept.
func (p problem) badInputs(n int) []badInput {
	with := func(v float64) marginal.Input {
		x, _ := sample(n)
		x.Data[len(x.Data)-1] = float32(v)
		return p.form.of(x)
	}
	bad := []badInput{
		{"a nil input", nil, marginal.ErrEmpty},
		{"a feature of NaN", with(math.NaN()), marginal.ErrNotFinite},
		{"a feature of +Inf", with(math.Inf(1)), marginal.ErrNotFinite},
		{"a feature of -Inf", with(math.Inf(-1)), marginal.ErrNotFinite},
	}
	switch x := with(1).(type) {
	case marginal.Dense:
		x.Data = append(x.Data, 1)
		bad = append(bad, badInput{"a partial row", x, marginal.ErrShape})
	case marginal.Sparse:
		x.Columns[len(x.Columns)-1] = int32(x.Dim)
		bad = append(bad, badInput{"a feature past Dim", x, marginal.ErrShape})
	}
	return bad
}

func (p problem) wantRefused(ctx context.Context, what string, change func(*marginal.Dataset), sentinels ...error) {
	data := p.easy()
	change(&data)
	var err error
	must("Train with "+what, catch(func() { _, err = p.trainer.Train(ctx, data) }))
	wantError("Train with "+what, err, sentinels...)
}

func wantRowsRefused(ctx context.Context, model marginal.Predictor, bad badInput) {
	var err error
	must("Predict with "+bad.what, catch(func() { _, err = model.Predict(ctx, bad.x) }))
	wantError("Predict with "+bad.what, err, bad.want)
}

func (p problem) badTraining(ctx context.Context) {
	for _, bad := range p.badInputs(trainRows) {
		p.wantRefused(ctx, bad.what, func(d *marginal.Dataset) { d.X = bad.x }, bad.want)
	}
	p.wantRefused(ctx, "no rows", func(d *marginal.Dataset) { *d = d.Subset(nil) }, marginal.ErrEmpty)
	p.wantRefused(ctx, "no targets", func(d *marginal.Dataset) { d.Y = nil }, marginal.ErrUnsupported, marginal.ErrEmpty)
	p.wantRefused(ctx, "too few targets", func(d *marginal.Dataset) { d.Y = p.test().Y }, marginal.ErrShape)
	p.wantRefused(ctx, "too few groups", func(d *marginal.Dataset) { d.Groups = []int64{1} }, marginal.ErrShape)

	invalid := p.easy().Y
	var want error
	switch y := invalid.(type) {
	case marginal.Classes:
		y.Index[1], want = len(y.Labels), marginal.ErrShape
	case marginal.Tags:
		y.Marks[1], want = 2, marginal.ErrValue
	case marginal.Values:
		y[1], want = math.NaN(), marginal.ErrNotFinite
	}
	p.wantRefused(ctx, "an invalid target", func(d *marginal.Dataset) { d.Y = invalid }, want)

	p.positivesOnly(ctx)

	if p.Weights {
		p.wantRefused(ctx, "too few weights", func(d *marginal.Dataset) { d.Weights = []float64{1} }, marginal.ErrShape)
		p.wantRefused(ctx, "negative weights", weighAll(-1), marginal.ErrValue)
		p.wantRefused(ctx, "weights of NaN", weighAll(math.NaN()), marginal.ErrNotFinite)
		p.wantRefused(ctx, "no weight above 0", weighAll(0), marginal.ErrEmpty)
	}
}

// positivesOnly hides every negative mark. A trainer must refuse that, unless it
// learns from positives alone, and so still withholds a tag from some row.
func (p problem) positivesOnly(ctx context.Context) {
	const what = "Train with tags that have no negative row"
	data := p.easy()
	y, ok := data.Y.(marginal.Tags)
	if !ok {
		return
	}
	for at, mark := range y.Marks {
		if mark == marginal.Negative {
			y.Marks[at] = marginal.Unjudged
		}
	}
	model, err := p.trainer.Train(ctx, data)
	if err == nil {
		if decided, _ := predict(ctx, model, data.X).Decided.(marginal.Tags); slices.Contains(decided.Marks, marginal.Negative) {
			return
		}
	}
	wantError(what, err, marginal.ErrEmpty)
}

func weighAll(w float64) func(*marginal.Dataset) {
	return func(d *marginal.Dataset) { d.Weights = slices.Repeat([]float64{w}, d.Len()) }
}

func (p problem) badRows(ctx context.Context) {
	model := p.train(ctx, p.easy())
	wide := marginal.Dense{Data: slices.Repeat([]float32{1}, testRows*2*features), Dim: 2 * features}
	for _, bad := range append(p.badInputs(testRows), badInput{"too many features", p.form.of(wide), marginal.ErrShape}) {
		wantRowsRefused(ctx, model, bad)
	}
}

func (p problem) unsupported(ctx context.Context) {
	x, cluster := sample(trainRows)
	for _, t := range p.targets() {
		if !t.taken {
			p.wantRefused(ctx, "undeclared "+t.name, func(d *marginal.Dataset) { d.Y = t.of(cluster) }, marginal.ErrUnsupported)
		}
	}
	if !p.Weights {
		p.wantRefused(ctx, "undeclared weights", weighAll(2), marginal.ErrUnsupported)
	}
	model := p.train(ctx, p.easy())
	unknown := form{name: "foreign", of: func(x marginal.Dense) marginal.Input { return foreign(x.Len()) }}
	for _, f := range append(p.forms(), unknown) {
		if !f.taken {
			bad := badInput{"undeclared " + f.name + " rows", f.of(x), marginal.ErrUnsupported}
			p.wantRefused(ctx, bad.what, func(d *marginal.Dataset) { d.X = bad.x }, bad.want)
			wantRowsRefused(ctx, model, bad)
		}
	}
}

// wide claims far more features than the rows use. Even a byte for each is too much.
func (p problem) wide(ctx context.Context) {
	const dim = 2_000_000_000
	if p.form.name != sparseForm.name {
		return
	}
	data := p.easy()
	x, _ := data.X.(marginal.Sparse)
	x.Dim = dim
	data.X = x
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	model, err := p.trainer.Train(ctx, data)
	if err == nil {
		predict(ctx, model, x)
	} else if !errors.Is(err, marginal.ErrNotConverged) { // A default may depend on Dim.
		wantError("Train with a huge Dim", err, marginal.ErrTooLarge)
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used >= dim {
		failf("%d rows with a Dim of %d took %d bytes", x.Len(), dim, used)
	}
}
