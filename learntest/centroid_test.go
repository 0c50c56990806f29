package learntest

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/marginal/marginal"
)

// centroid is a learner with every optional ability, and with one fault if asked.
// Each column has a weighted mean of the rows; values are their own weights.
type centroid struct {
	fault string
	shift float64         // a setting, for batches of several
	stop  <-chan struct{} // ends a leaked goroutine
}

type centroidModel struct {
	fault  string
	labels []marginal.Label
	tags   bool
	slope  []float64 // features for each column, then its intercept
	kept   marginal.Dense
	buffer []float64
	inside atomic.Int64
}

// chains groups rows in fours.
type chains struct{ marginal.Input }

func (c chains) Subset(rows []int) marginal.Input {
	for i, row := range rows {
		if len(rows)%4 != 0 || row != rows[i-i%4]/4*4+i%4 {
			panic("a chain is cut")
		}
	}
	return chains{c.Input.Subset(rows)}
}
func (c chains) Validate() error       { return marginal.Validate(c.Input) }
func (c chains) Nodes() marginal.Input { return c.Input }
func (chains) WithNodes(x marginal.Input) (marginal.Structured, error) {
	return chains{x}, nil
}

func (c chains) Bounds() []int {
	bounds := make([]int, c.Len()/4+1)
	for g := range bounds {
		bounds[g] = 4 * g
	}
	return bounds
}

func denseOf(x marginal.Input, fault string) (marginal.Dense, error) {
	switch x := marginal.Nodes(x).(type) {
	case marginal.Dense:
		return x, nil
	case marginal.Sparse:
		if x.Dim > 1000 {
			if fault == "gives no sentinel" {
				break
			}
			return marginal.Dense{}, marginal.ErrTooLarge
		}
		d := x.Dense()
		if fault == "misreads sparse rows" && d.Len() > 0 {
			d.Data[0]++
		}
		return d, nil
	case marginal.Views:
		return denseOf(x[0].X, fault)
	}
	if fault == "gives no sentinel" {
		return marginal.Dense{}, errors.New("what is this?")
	}
	return marginal.Dense{}, marginal.ErrUnsupported
}

func (c centroid) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	if err := data.Validate(); err != nil && (c.fault != "trains on NaN" || !errors.Is(err, marginal.ErrNotFinite)) {
		if c.fault == "panics" {
			panic(err)
		}
		return nil, err
	}
	if err := data.ValidateTags(nil); err != nil && c.fault != "needs no negatives" {
		return nil, err
	}
	x, err := denseOf(data.X, c.fault)
	if err != nil {
		return nil, err
	}
	if data.Y == nil {
		return nil, marginal.ErrUnsupported
	}
	if err := ctx.Err(); err != nil && c.fault != "trains on" {
		return nil, err
	}
	m := &centroidModel{fault: c.fault, labels: slices.Clone(marginal.LabelsOf(data.Y))}
	_, m.tags = data.Y.(marginal.Tags)
	for j := range max(len(m.labels), 1) {
		m.slope = append(m.slope, c.fitColumn(x, data, j)...)
	}
	c.spoil(ctx, m, x, data)
	return m, nil
}

// fitColumn regresses column j on each feature alone, which is about right for
// features that come in nearly independent pairs.
func (c centroid) fitColumn(x marginal.Dense, data marginal.Dataset, j int) []float64 {
	var total, meanY float64
	meanX, xy, xx := make([]float64, x.Dim), make([]float64, x.Dim), make([]float64, x.Dim)
	for i := range x.Len() {
		y, w := c.response(data, i, j)
		total, meanY = total+w, meanY+w*y
		for f, v := range x.Row(i) {
			meanX[f], xy[f], xx[f] = meanX[f]+w*float64(v), xy[f]+w*y*float64(v), xx[f]+w*float64(v)*float64(v)
		}
	}
	slope := make([]float64, x.Dim+1)
	slope[x.Dim] = meanY/total + c.shift
	for f := range x.Dim {
		slope[f] = 0.4 * (xy[f] - meanX[f]*meanY/total) / (xx[f] - meanX[f]*meanX[f]/total)
		slope[x.Dim] -= slope[f] * meanX[f] / total
	}
	return slope
}

func (c centroid) response(data marginal.Dataset, i, j int) (y, weight float64) {
	weight = data.Weight(i)
	switch c.fault {
	case "ignores weights":
		weight = 1
	case "caps weights":
		weight = min(weight, 1)
	case "favours early rows":
		weight /= float64(100 + i)
	}
	switch target := data.Y.(type) {
	case marginal.Classes:
		if target.Index[i] == j {
			return 1, weight
		}
	case marginal.Tags:
		switch mark := target.Row(i)[j]; {
		case mark != marginal.Unjudged:
			return float64(mark), weight
		case c.fault == "takes unjudged for positive":
			return 1, weight
		case c.fault != "takes unjudged for negative":
			return 0, 0
		}
	case marginal.Values:
		return target[i], weight
	}
	return 0, weight
}

var trainings atomic.Int64

func (c centroid) spoil(ctx context.Context, m *centroidModel, x marginal.Dense, data marginal.Dataset) {
	switch c.fault {
	case "learns nothing":
		clear(m.slope)
	case "writes to its rows":
		x.Data[0]++
	case "keeps its rows":
		m.kept = x
	case "keeps its labels":
		m.labels = marginal.LabelsOf(data.Y)
	case "sorts labels":
		slices.SortFunc(m.labels, marginal.Label.Compare)
	case "makes labels strings":
		for j, l := range m.labels {
			m.labels[j] = marginal.NewLabel(l.String())
		}
	case "drops an absent class":
		if j := slices.Index(m.labels, marginal.NewLabel("absent")); j >= 0 {
			m.labels, m.slope = slices.Delete(m.labels, j, j+1), slices.Delete(m.slope, j*(features+1), (j+1)*(features+1))
		}
	case "is random":
		m.slope[0] += 1e-12 * float64(trainings.Add(1))
	case "stops halfway":
		if ctx.Err() != nil {
			m.slope[0] = 0
		}
	case "leaks a goroutine":
		go func() { <-c.stop }()
	}
}

func (m *centroidModel) Labels() []marginal.Label { return slices.Clone(m.labels) }

func (m *centroidModel) appendScores(dst []float64, row []float32) []float64 {
	for at := 0; at < len(m.slope); at += features + 1 {
		score := m.slope[at+features]
		for f, v := range row {
			score += m.slope[at+f] * float64(v)
		}
		if m.kept.Len() > 0 {
			score += float64(slices.Max(m.kept.Data))
		}
		dst = append(dst, score)
	}
	return dst
}

func (m *centroidModel) AppendScores(_ context.Context, dst []float64, row []float32) ([]float64, error) {
	if len(row) != features {
		return dst, marginal.ErrShape
	}
	if err := (marginal.Dense{Data: row, Dim: features}).Validate(); err != nil {
		return dst, err
	}
	switch m.fault {
	case "allocates":
		dst = slices.Clip(dst)
	case "overwrites dst":
		dst = dst[:0]
	}
	return m.appendScores(dst, row), nil
}

func (m *centroidModel) check(ctx context.Context, input marginal.Input) (marginal.Dense, error) {
	if err := marginal.Validate(input); err != nil {
		return marginal.Dense{}, err
	}
	x, err := denseOf(input, m.fault)
	switch {
	case err != nil:
		return x, err
	case x.Dim != features && m.fault == "takes any width":
		return marginal.Dense{Data: x.Data, Dim: features}, nil
	case x.Dim != features:
		return x, marginal.ErrShape
	case x.Len() == 0 && m.fault == "refuses no rows":
		return x, marginal.ErrEmpty
	case m.fault == "predicts on":
		return x, nil
	}
	return x, ctx.Err()
}

func (m *centroidModel) Predict(ctx context.Context, input marginal.Input) (*marginal.Prediction, error) {
	x, err := m.check(ctx, input)
	if err != nil {
		return nil, err
	}
	var scores []float64
	if m.fault == "reuses its result" {
		if m.buffer == nil {
			m.buffer = make([]float64, 0, 1<<12)
		}
		scores = m.buffer
	}
	for i := range x.Len() {
		scores = m.appendScores(scores, x.Row(i))
	}
	if m.fault == "depends on the batch" && x.Len() > 1 || m.fault == "shares scratch space" && m.overlaps() {
		scores[0] += 0.01
	}
	p := m.decide(scores)
	if m.fault == "gives its labels away" {
		p.Labels = m.labels
	}
	return p, nil
}

// overlaps waits a little for another call, so that the fault shows on any machine.
func (m *centroidModel) overlaps() bool {
	defer m.inside.Add(-1)
	others := m.inside.Add(1) - 1
	pause()
	return others > 0
}

func (m *centroidModel) decide(scores []float64) *marginal.Prediction {
	if m.labels == nil {
		return marginal.DecideValues(scores)
	}
	p := marginal.DecideClasses(m.labels, scores)
	if m.tags {
		p = marginal.DecideTags(m.labels, scores, 0.5)
	}
	for i := range p.Len() {
		for _, score := range p.Row(i) {
			p.Probabilities = append(p.Probabilities, m.probability(score, p.Row(i)))
		}
	}
	if m.fault == "decides against its scores" {
		wipeTarget(withOwnLabels(p.Decided))
		if tags, ok := p.Decided.(marginal.Tags); ok {
			tags.Marks[slices.Index(scores, slices.Min(scores))] = marginal.Positive
		}
	}
	return p
}

func (m *centroidModel) probability(score float64, row []float64) float64 {
	sign := 1.0
	if m.fault == "reverses probabilities" {
		sign = -1
	}
	if m.tags || m.fault == "does not normalise" {
		row = []float64{score, 0.5}
	}
	var sum float64
	for _, other := range row {
		sum += math.Exp(sign * (other - score))
	}
	return 1 / sum
}

func (c centroid) TrainFrom(ctx context.Context, data marginal.Dataset, start marginal.Predictor) (marginal.Predictor, error) {
	if c.fault == "stays at the start" {
		return start, nil
	}
	if m, ok := start.(*centroidModel); ok && c.fault == "changes the start" {
		m.slope[0]++
	}
	return c.Train(ctx, data)
}

func (centroid) SharesWith(other marginal.Trainer) bool {
	_, ok := other.(centroid)
	return ok
}

func (c centroid) RunBatch(ctx context.Context, data marginal.Dataset, jobs []marginal.Job, done marginal.JobDone) error {
	for j, job := range jobs {
		switch c.fault {
		case "shares one setting":
			job.Trainer = c
		case "forgets a job":
			if j == 1 {
				continue
			}
		}
		p, err := job.Run(ctx, data)
		if y, ok := data.Y.(marginal.Classes); ok && err == nil && c.fault == "peeks" {
			for i, row := range job.HeldOut {
				p.Row(i)[y.Index[row]] += 1e-9
			}
		}
		done(j, p, err)
	}
	return nil
}

func (m *centroidModel) StoredType() string { return "example.com/centroid.Model" }

func (m *centroidModel) Encode(e *marginal.Encoder) {
	slope := m.slope
	switch m.fault {
	case "saves float32":
		slope = append([]float64{float64(float32(slope[0]))}, slope[1:]...)
	case "cannot be saved":
		marginal.PutPart(e, "part", struct{}{})
	}
	marginal.Put(e, "slope", slope...)
	marginal.PutLabels(e, "labels", m.labels)
	if m.tags {
		marginal.Put(e, "tags", 1)
	}
}

func init() {
	marginal.Register(new(centroidModel).StoredType(), func(d *marginal.Decoder) (*centroidModel, error) {
		return &centroidModel{slope: marginal.GetSlice[float64](d, "slope"), labels: marginal.GetLabels(d, "labels"), tags: d.Has("tags")}, nil
	})
}
