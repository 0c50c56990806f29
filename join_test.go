package marginal_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/calib"
	"github.com/marginal/marginal/knn"
	"github.com/marginal/marginal/svm/linear"
)

func trained(t testing.TB, trainer marginal.Trainer, data marginal.Dataset) marginal.Predictor {
	t.Helper()
	model, err := trainer.Train(t.Context(), data)
	require.NoError(t, err)
	return model
}

func predicted(t testing.TB, model marginal.Predictor, x marginal.Input) *marginal.Prediction {
	t.Helper()
	p, err := model.Predict(t.Context(), x)
	require.NoError(t, err)
	require.NoError(t, p.Validate())
	return p
}

func TestJoinedModelsAnswerAsTheyDoAlone(t *testing.T) {
	golden := goldenModels(t)
	tags, classes := golden["isotonic"], golden["platt"]
	a, b := trained(t, tags.trainer, tags.data), trained(t, classes.trainer, classes.data)
	x := tags.data.X.(marginal.Dense)
	x.Data = slices.Repeat(x.Data, 9)

	first, err := marginal.Join(t.Context(), x, a)
	require.NoError(t, err)
	joined, err := marginal.Join(t.Context(), x.Subset([]int{0}), b, first)
	require.NoError(t, err)
	require.Equal(t, []marginal.Predictor{b, a}, joined.Models())
	var file bytes.Buffer
	require.NoError(t, marginal.Save(&file, joined))
	loaded, err := marginal.Load[marginal.Predictor](&file)
	require.NoError(t, err)

	got, left, right := predicted(t, loaded, x), predicted(t, b, x), predicted(t, a, x)
	require.Equal(t, slices.Concat(left.Labels, right.Labels), got.Labels)
	for i := range x.Len() {
		row := []int{i}
		require.Equal(t, slices.Concat(left.Row(i), right.Row(i)), got.Row(i))
		require.Equal(t, slices.Concat(left.Subset(row).Probabilities, right.Subset(row).Probabilities), got.Subset(row).Probabilities)
		require.Equal(t, append([]marginal.Label{left.Decided.(marginal.Classes).At(i)}, right.Decided.(marginal.Tags).At(i)...), got.Decided.(marginal.Tags).At(i))
	}
	require.Zero(t, predicted(t, loaded, x.Subset(nil)).Len())

	mixed, err := marginal.Join(t.Context(), x, a, trained(t, linear.Classifier{}, classes.data))
	require.NoError(t, err)
	require.Nil(t, predicted(t, mixed, x).Probabilities)
}

type unconvergedModel struct{ marginal.Predictor }

func (m unconvergedModel) Predict(ctx context.Context, x marginal.Input) (*marginal.Prediction, error) {
	p, _ := m.Predictor.Predict(ctx, x)
	return p, marginal.ErrNotConverged
}

func TestJoinNamesWhatClashes(t *testing.T) {
	golden := goldenModels(t)
	data := golden["platt"].data
	model := trained(t, linear.Classifier{}, data)
	narrow := trained(t, linear.Classifier{}, marginal.Dataset{X: marginal.Dense{Dim: 1, Data: []float32{0, 1}}, Y: marginal.NewClasses([]int{0, 1})})
	for _, c := range []struct {
		other marginal.Predictor
		want  error
		text  string
	}{
		{model, marginal.ErrValue, `models 0 and 1 both have the label "a"`},
		{narrow, marginal.ErrShape, "model 1"},
		{trained(t, linear.Regressor{}, golden["linear-ridge"].data), marginal.ErrUnsupported, "model 1"},
		{nil, marginal.ErrSetting, "model 1"},
	} {
		_, err := marginal.Join(t.Context(), data.X, model, c.other)
		require.ErrorIs(t, err, c.want)
		require.ErrorContains(t, err, c.text)
	}
	_, err := marginal.Join(t.Context(), data.X)
	require.ErrorIs(t, err, marginal.ErrEmpty)

	joined, err := marginal.Join(t.Context(), data.X, unconvergedModel{model})
	require.NoError(t, err)
	p, err := joined.Predict(t.Context(), data.X)
	require.ErrorIs(t, err, marginal.ErrNotConverged)
	require.Equal(t, data.Len(), p.Len())
}

// joining trains a model on each of two sets of tags, and joins them.
type joining struct{}

func (joining) Train(ctx context.Context, data marginal.Dataset) (marginal.Predictor, error) {
	renamed := data
	renamed.Y = marginal.Tags{Labels: marginal.NewLabels("a", "b", "c", "d", "e"), Marks: data.Y.(marginal.Tags).Marks}
	a, errA := calib.Platt{Base: linear.Classifier{}}.Train(ctx, data)
	b, errB := knn.Classifier{}.Train(ctx, renamed)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	return marginal.Join(ctx, data.X, a, b)
}

func BenchmarkJoined(b *testing.B) {
	data := goldenModels(b)["knn-tags"].data
	var models []marginal.Predictor
	for m := range 20 {
		data.Y = marginal.Tags{Labels: marginal.NewLabels(5*m, 5*m+1, 5*m+2, 5*m+3, 5*m+4), Marks: data.Y.(marginal.Tags).Marks}
		models = append(models, trained(b, linear.Classifier{}, data))
	}
	joined, err := marginal.Join(b.Context(), data.X, models...)
	require.NoError(b, err)
	for _, copies := range []int{100, 1000} {
		x := data.X.(marginal.Dense)
		x.Data = slices.Repeat(x.Data, copies)
		b.Run(fmt.Sprint(x.Len()), func(b *testing.B) {
			for b.Loop() {
				_, err := joined.Predict(b.Context(), x)
				require.NoError(b, err)
			}
		})
	}
}

func ExampleJoin() {
	ctx, x := context.Background(), marginal.Dense{Dim: 2, Data: []float32{0, 0, 0, 1, 1, 0, 1, 1}}
	detector := func(tags [][]string) marginal.Predictor {
		model, err := knn.Classifier{K: 1}.Train(ctx, marginal.Dataset{X: x, Y: marginal.NewTags(tags)})
		if err != nil {
			log.Fatal(err)
		}
		return model
	}
	boats, skies := detector([][]string{{}, {}, {"boat"}, {"boat"}}), detector([][]string{{}, {"sky"}, {}, {"sky"}})
	both, err := marginal.Join(ctx, x, boats, skies)
	if err != nil {
		log.Fatal(err)
	}
	p, err := both.Predict(ctx, marginal.Dense{Dim: 2, Data: []float32{0.9, 0.8}})
	fmt.Println(p.Decided.(marginal.Tags).At(0), err)
	// Output: [boat sky] <nil>
}
