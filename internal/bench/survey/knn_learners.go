package main

import (
	"context"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/knn"
)

func addKNNLearners() {
	add("knn/classifier/fit-and-predict", func(t *trial) operation {
		s := knnUsualRows(t).share(t)
		data := s.train()
		return func(ctx context.Context) error {
			model, err := knn.Classifier{}.Fit(ctx, data)
			if err == nil {
				_, err = model.Predict(ctx, s.testX)
			}
			return err
		}
	})
	add("knn/classifier/predict", func(t *trial) operation {
		s := knnUsualRows(t).share(t)
		model := must(knn.Classifier{}.Fit(t.ctx, s.train()))
		return func(ctx context.Context) error {
			_, err := model.Predict(ctx, s.testX)
			return err
		}
	})
	add("knn/regressor/fit-and-predict", func(t *trial) operation {
		s := knnEmbeddings(12, 8000)(t).share(t)
		y := make(marginal.Values, len(s.y))
		for i, class := range s.y {
			y[i] = float64(class)
		}
		return func(ctx context.Context) error {
			model, err := knn.Regressor{Weighting: knn.InverseDistance}.Fit(ctx, marginal.Dataset{X: s.x, Y: y})
			if err == nil {
				_, err = model.Predict(ctx, s.testX)
			}
			return err
		}
	})
}
