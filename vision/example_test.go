package vision_test

import (
	"context"
	"fmt"
	"image"
	"log"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/feature"
	"github.com/marginal/marginal/lsh"
	"github.com/marginal/marginal/svm/linear"
	"github.com/marginal/marginal/vision"
)

// ramps draws a pattern that repeats along the direction (dx, dy).
func ramps(side, dx, dy int) image.Image {
	img := image.NewGray(image.Rect(0, 0, side, side))
	for i := range img.Pix {
		img.Pix[i] = uint8((i%side*dx + i/side*dy) * 256 / side)
	}
	return img
}

func ExampleDenseSIFT() {
	ctx := context.Background()
	data := marginal.Dataset{
		X: vision.InMemory(ramps(64, 5, 0), ramps(80, 7, 1), ramps(64, 0, 5), ramps(90, 1, 8)), // or vision.Files(paths)
		Y: marginal.NewClasses([]string{"fence", "fence", "stairs", "stairs"}),
	}
	model, err := feature.Pipeline{
		Steps:   []marginal.Step{vision.DenseSIFT{}, feature.VLAD{K: 1}},
		Trainer: linear.Classifier{},
	}.Fit(ctx, data)
	if err != nil {
		log.Fatal(err)
	}
	p, err := model.Predict(ctx, vision.InMemory(ramps(100, 0, 6)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Decided.(marginal.Classes).At(0))
	// Output: stairs
}

func ExampleHOG() {
	rows, err := vision.HOG{}.Transform(context.Background(), vision.Files([]string{"testdata/turned.jpg", "testdata/alpha.png"}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.Len(), "rows of", rows.(marginal.Dense).Dim)
	// Output: 2 rows of 1764
}

func ExampleColourHistogram() {
	// The picture is red, green, blue and transparent in equal parts.
	rows, err := vision.ColourHistogram{Bins: [3]int{2, 2, 2}}.Transform(context.Background(), vision.Files([]string{"testdata/alpha.png"}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.(marginal.Dense).Row(0))
	// Output: [0 0.25 0.25 0 0.25 0 0 0.25]
}

func ExamplePerceptualHash_Codes() {
	ctx := context.Background()
	codes, err := vision.PerceptualHash{}.Codes(ctx, vision.InMemory(ramps(200, 3, 1), ramps(200, 1, 2), ramps(200, 2, 5)))
	if err != nil {
		log.Fatal(err)
	}
	index, err := lsh.Binary{}.Build(ctx, codes, []int64{10, 20, 30})
	if err != nil {
		log.Fatal(err)
	}
	larger, err := vision.PerceptualHash{}.Codes(ctx, vision.InMemory(ramps(500, 1, 2)))
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.Search(ctx, larger.Row(0), 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits[0].ID)
	// Output: 20
}

func ExampleRead() {
	img, err := vision.Read("testdata/turned.jpg", 0) // stored as 32×48, with a note to turn it
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(img.Bounds())
	_, err = vision.Read("testdata/turned.jpg", 1000)
	fmt.Println(err)
	// Output:
	// (0,0)-(48,32)
	// vision: testdata/turned.jpg: too large: 32×48 pixels, and the limits are 1000 in all and 65536 along a side
}
