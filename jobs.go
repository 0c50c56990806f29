package marginal

import (
	"context"
	"fmt"
	"slices"

	"github.com/marginal/marginal/internal/work"
)

// A Job is one fit of a cross-validation: train on some rows of a Dataset, and
// predict others.
type Job struct {
	Trainer Trainer
	Train   []int
	HeldOut []int
}

// A JobDone receives the outcome of jobs[job]: the prediction of its held-out
// rows in their order, or the error that its training or predicting gave.
// It is called once for each job, in any order, from several goroutines at once.
type JobDone func(job int, p *Prediction, err error)

// A Sharer is a Trainer that runs a batch of jobs faster than one by one, because
// they have work in common: one neighbour search serves every k, for instance.
//
// Each outcome must be that of [Job.Run], within the solver's tolerance. So nothing
// that is fitted to one job's rows may serve a job with other training rows, and
// the held-out targets are never read. A Trainer that wraps another one shares work
// by rewriting its jobs and passing them to [RunJobs].
//
// A type that embeds a Sharer is not taken for one unless SharesWith accepts it.
type Sharer interface {
	Trainer
	// SharesWith reports whether jobs of other belong in one batch with the receiver's.
	SharesWith(other Trainer) bool
	// RunBatch runs jobs whose trainers the receiver shares with. The data and the
	// row numbers are valid. A job's failure goes to done; an error returned, such
	// as a cancellation, ends the whole search.
	RunBatch(ctx context.Context, data Dataset, jobs []Job, done JobDone) error
}

// A Divider is a [Sharer] whose batch can be spread over machines at little loss.
// An SVM, for instance, saves most by keeping the values of C for one kernel
// together, and only a little more by sharing distances between kernels.
type Divider interface {
	Sharer
	// Divide partitions trainers that the receiver shares with, by their indices.
	// Given memory for its caches, a job has the same outcome in its part as in the whole batch.
	// A Trainer that wraps another one asks [Divide] about those that it wraps.
	Divide(trainers []Trainer) [][]int
}

// Run does the job alone, sharing nothing.
func (j Job) Run(ctx context.Context, data Dataset) (*Prediction, error) {
	train, err := data.SubsetContext(ctx, j.Train)
	if err != nil {
		return nil, err
	}
	model, err := j.Trainer.Train(ctx, train)
	if err != nil {
		return nil, err
	}
	heldOut, err := subset(ctx, data.X, j.HeldOut)
	if err != nil {
		return nil, err
	}
	return model.Predict(ctx, heldOut)
}

// RunJobs runs jobs in parallel, sharing work where their trainers can. A job's
// failure goes to done. RunJobs itself fails on invalid data or row numbers, on
// a job that cuts a graph, and on cancellation.
func RunJobs(ctx context.Context, data Dataset, jobs []Job, done JobDone) error {
	if err := checkJobs(data, jobs); err != nil {
		return fmt.Errorf("marginal: %w", err)
	}
	var alone []int
	// A shared batch has all the workers and all the memory to itself.
	for _, batch := range Batches(jobs) {
		sharer, ok := asSharer(jobs[batch[0]].Trainer)
		if !ok {
			alone = append(alone, batch...)
			continue
		}
		err := sharer.RunBatch(ctx, data, gather(jobs, 1, batch), func(job int, p *Prediction, err error) {
			done(batch[job], p, err)
		})
		if err != nil {
			return err
		}
	}
	each := work.ShareMemory(ctx, len(alone))
	err := work.For(ctx, len(alone), func(i int) error {
		p, err := jobs[alone[i]].Run(each, data)
		done(alone[i], p, err)
		return nil
	})
	if err != nil {
		return err
	}
	return ctx.Err()
}

// Batches partitions jobs, by their indices, into those that share work. A job
// that shares nothing is a batch of its own. Batches are independent, and so are
// the smaller parts that [Divide] makes.
func Batches(jobs []Job) [][]int {
	var batches [][]int
	var sharers []Sharer
	var batchOf []int
	for i, job := range jobs {
		if s := slices.IndexFunc(sharers, func(s Sharer) bool { return s.SharesWith(job.Trainer) }); s >= 0 {
			batches[batchOf[s]] = append(batches[batchOf[s]], i)
			continue
		}
		if sharer, ok := asSharer(job.Trainer); ok {
			sharers, batchOf = append(sharers, sharer), append(batchOf, len(batches))
		}
		batches = append(batches, []int{i})
	}
	return batches
}

// Divide partitions trainers, by their indices, into the smallest parts whose jobs
// should stay on one machine: their [Batches], each cut up if it is a [Divider]'s.
func Divide(trainers []Trainer) [][]int {
	jobs := make([]Job, len(trainers))
	for i, t := range trainers {
		jobs[i].Trainer = t
	}
	var parts [][]int
	for _, batch := range Batches(jobs) {
		divider, ok := trainers[batch[0]].(Divider)
		if !ok || len(batch) == 1 {
			parts = append(parts, batch)
			continue
		}
		for _, part := range divider.Divide(gather(trainers, 1, batch)) {
			parts = append(parts, gather(batch, 1, part))
		}
	}
	return parts
}

// ShareMemory returns the context for each of n calls that run side by side, so
// that together they keep to the cap of [WithMemory].
func ShareMemory(ctx context.Context, n int) context.Context {
	return work.DivideMemory(ctx, n)
}

// asSharer rejects a type that merely inherits the methods of a Sharer that it
// embeds, since they would bypass its own Train.
func asSharer(t Trainer) (Sharer, bool) {
	s, ok := t.(Sharer)
	return s, ok && s.SharesWith(t)
}

// ByFold partitions jobs, by their indices, into those that have the same training
// rows and the same held-out rows. Such jobs may share what is fitted.
func ByFold(jobs []Job) [][]int {
	var folds [][]int
	byKey := map[[3]int][]int{} // the folds that a job may belong to
	for i, job := range jobs {
		key := [3]int{len(job.Train), len(job.HeldOut)}
		if len(job.HeldOut) > 0 {
			key[2] = job.HeldOut[0]
		}
		at := slices.IndexFunc(byKey[key], func(f int) bool {
			first := jobs[folds[f][0]]
			return slices.Equal(first.HeldOut, job.HeldOut) && slices.Equal(first.Train, job.Train)
		})
		if at < 0 {
			at = len(byKey[key])
			byKey[key], folds = append(byKey[key], len(folds)), append(folds, nil)
		}
		f := byKey[key][at]
		folds[f] = append(folds[f], i)
	}
	return folds
}

func checkJobs(data Dataset, jobs []Job) error {
	if err := data.Validate(); err != nil {
		return err
	}
	var bounds []int
	if s, ok := data.X.(Structured); ok {
		bounds = s.Bounds()
	}
	for i, job := range jobs {
		if job.Trainer == nil {
			return fmt.Errorf("%w: job %d has no Trainer", ErrSetting, i)
		}
		for _, rows := range [][]int{job.Train, job.HeldOut} {
			if err := checkRows(rows, data.Len(), bounds); err != nil {
				return fmt.Errorf("job %d: %w", i, err)
			}
		}
	}
	return nil
}

func checkRows(rows []int, n int, bounds []int) error {
	for _, row := range rows {
		if row < 0 || row >= n {
			return fmt.Errorf("%w: there is no row %d among %d", ErrShape, row, n)
		}
	}
	if bounds != nil {
		if node := cutsGraph(bounds, rows); node >= 0 {
			return fmt.Errorf("%w: a graph is cut at row %d", ErrShape, node)
		}
	}
	return nil
}
