//go:build unix || windows

package collection_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/marginal/marginal/collection"
)

func Example() {
	dir, err := os.MkdirTemp("", "frames")
	check(err)
	defer os.RemoveAll(dir)

	ctx := context.Background()
	frames, err := collection.Open(ctx, dir, collection.Settings{Dim: 2})
	check(err)
	defer frames.Close()

	for i, video := range []string{"beach", "beach", "beach", "city", "city", "forest"} {
		check(frames.Put(ctx, collection.Item{
			Key:    fmt.Sprintf("%s/%d", video, i),
			Vector: []float32{float32(i), 0},
			Attributes: collection.Attributes{
				"video": collection.String(video),
				"taken": collection.Time(time.Date(2020+i, 6, 1, 0, 0, 0, 0, time.UTC)),
			},
		}))
	}

	// The best frame of each video since 2021, two to a page.
	since := collection.AtLeast("taken", time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC))
	for number, token := 1, ""; number == 1 || token != ""; number++ {
		page, err := frames.Search(ctx, []float32{0, 0}, 2, collection.Where(since), collection.BestPer("video"), collection.After(token))
		check(err)
		for _, hit := range page.Hits {
			fmt.Printf("page %d: %s of %d, at %.1f\n", number, hit.Key, hit.Attributes()["taken"].Time().Year(), hit.Distance)
		}
		token = page.Next()
	}
	// Output:
	// page 1: beach/1 of 2021, at 1.0
	// page 1: city/3 of 2023, at 3.0
	// page 2: forest/5 of 2025, at 5.0
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
