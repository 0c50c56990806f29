package main

import (
	"image"
	"io"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/examples/internal/picture"
	"github.com/marginal/marginal/examples/internal/source"
	"github.com/marginal/marginal/knn"
)

// drawGrid draws the trials of the RBF SVM, if there are any.
func drawGrid(w io.Writer, folder string, trials []cv.Trial) error {
	if len(trials) == 0 {
		return nil
	}
	grid := picture.Grid{
		Title:   "Cross-validated MAP of the RBF SVM",
		RowName: "C", Rows: costs,
		ColumnName: "gamma, in multiples of the default", Columns: gammas,
	}
	for _, trial := range trials {
		grid.Scores = append(grid.Scores, trial.Score)
	}
	return save(w, folder, "svm-grid", grid.Image())
}

func drawCurves(w io.Writer, folder string, test source.Items, p *marginal.Prediction) error {
	curves, err := picture.PRCurves(test.Y, p)
	if err != nil {
		return err
	}
	if err := save(w, folder, "precision-recall", curves); err != nil {
		return err
	}
	diagram, err := picture.Reliability(test.Y, p)
	if err != nil {
		return err
	}
	return save(w, folder, "reliability", diagram)
}

// drawHits draws each query beside its neighbours, if the items are images.
func drawHits(w io.Writer, folder string, items, queries source.Items, hits [][]knn.Hit) error {
	if items.Picture == nil {
		return nil
	}
	rows := make([][]picture.Tile, len(hits))
	for q, found := range hits {
		img, err := queries.Picture(q)
		if err != nil {
			return err
		}
		wanted := queries.Concepts(q)
		rows[q] = []picture.Tile{{Image: picture.Thumbnail(img), Caption: wanted[0].String()}}
		for _, hit := range found {
			if img, err = items.Picture(int(hit.ID)); err != nil {
				return err
			}
			got := items.Concepts(int(hit.ID))
			rows[q] = append(rows[q], picture.Tile{Image: picture.Thumbnail(img), Caption: got[0].String(), Match: overlap(wanted, got)})
		}
	}
	return save(w, folder, "neighbours", picture.Sheet(rows, "same concept", "another concept"))
}

func save(w io.Writer, folder, name string, img image.Image) error {
	path, err := picture.Save(folder, name, img)
	return printWritten(w, path, err)
}
