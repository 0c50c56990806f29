package temporal_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"go.temporal.io/sdk/client"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/cv"
	"github.com/marginal/marginal/cv/temporal"
	"github.com/marginal/marginal/dataset"
	"github.com/marginal/marginal/kernel"
	"github.com/marginal/marginal/svm"
)

// One program is both: run it with the argument "work" on each machine, and once without.
func Example() {
	search := cv.Search{Candidates: cv.Grid2([]float64{1, 10, 100}, []float64{0.5, 1, 2}, func(c, g float64) marginal.Trainer {
		return svm.Classifier{C: c, Kernel: kernel.RBF{Scale: g}}
	})}
	load := func(_ context.Context, name string) (marginal.Dataset, error) {
		file, err := os.OpenInRoot("data", name) // a folder that every machine has
		if err != nil {
			return marginal.Dataset{}, err
		}
		defer file.Close()
		return dataset.LIBSVM{}.Read(file)
	}
	run := func(c client.Client) error {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		if len(os.Args) > 1 && os.Args[1] == "work" {
			return temporal.Worker{Client: c, Queue: "tuning", Searches: map[string]cv.Search{"svm-v1": search}, Load: load}.Run(ctx)
		}
		train, err := load(ctx, "train.svm")
		if err != nil {
			return err
		}
		best, err := temporal.Search{Client: c, Queue: "tuning", Name: "svm-v1", Search: search, Data: "train.svm"}.Fit(ctx, train)
		if best != nil {
			fmt.Print(best)
		}
		return err
	}

	c, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")})
	if err == nil {
		err = run(c)
		c.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
}
