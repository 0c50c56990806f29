package main

import (
	"encoding/json"
	"io"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/output"
)

// saveModel writes the model and, if the rows are dense, the first of them as a
// request to the serve example.
func saveModel(w io.Writer, folder string, model marginal.Predictor, x marginal.Input) error {
	path, err := output.SaveModel(folder, "model.mrgl", model)
	dense, isDense := x.(marginal.Dense)
	if err := printWritten(w, path, err); err != nil || !isDense {
		return err
	}
	path, err = output.Write(folder, "request.json", func(file io.Writer) error {
		return json.NewEncoder(file).Encode(map[string][][]float32{"rows": {dense.Row(0)}})
	})
	return printWritten(w, path, err)
}
