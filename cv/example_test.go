package cv_test

import (
	"context"
	"fmt"
	"log"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/knn"
)

func ExampleSearch() {
	train := marginal.Dataset{
		X: marginal.Dense{Dim: 1, Data: []float32{0, 1, 3, 7, 12, 20, 38, 17, 29, 33, 41, 46, 48, 49}},
		Y: marginal.NewClasses([]int{0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1}),
	}
	grid := cv.Grid1([]int{1, 3, 5}, func(k int) marginal.Trainer { return knn.Classifier{K: k} })
	best, err := cv.Search{Candidates: grid, Split: cv.KFold{K: 2}}.Fit(context.Background(), train)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(best)
	// Output:
	// MAP     std dev    candidate
	// 0.7454  0.0011     1
	// 0.7815  0.0372     3
	// 0.8107  0.0664   * 5
	// Notice: the best value on axis 1 (5) is at the upper edge of its range; a better one may lie beyond
}

func ExampleGridN() {
	grid := cv.GridN(func(p *cv.Point) marginal.Trainer {
		c := knn.Classifier{K: cv.Choice(p, "k", 1, 5, 25)}
		if c.K > 1 { // the weight of a single vote does not matter
			c.Weighting = cv.Choice(p, "votes", knn.Uniform, knn.InverseDistance)
		}
		return c
	})
	fmt.Println(len(grid), grid[0].Name)
	// Output: 5 k=1
}

func ExampleKFold() {
	frames := marginal.Dataset{
		X:      marginal.Dense{Dim: 1, Data: make([]float32, 6)},
		Groups: []int64{7, 7, 7, 8, 8, 9}, // their videos
	}
	folds, err := cv.KFold{K: 2}.Split(context.Background(), frames, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", folds[0])
	// Output: {Train:[0 1 2] HeldOut:[3 4 5]}
}

func ExampleOutOfFold() {
	data := marginal.Dataset{
		X: marginal.Dense{Dim: 1, Data: []float32{0, 1, 2, 3, 10, 11, 12, 5}},
		Y: marginal.NewClasses([]int{0, 0, 0, 0, 1, 1, 1, 1}),
	}
	p, err := cv.OutOfFold(context.Background(), knn.Classifier{K: 1}, data, cv.KFold{K: 8})
	if err != nil {
		log.Fatal(err)
	}
	decided, _ := p.Decided.(marginal.Classes)
	fmt.Println(decided.Index) // the last row looks mislabelled
	// Output: [0 0 0 0 1 1 1 0]
}
