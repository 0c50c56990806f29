package vision_test

import (
	"context"
	"fmt"
	"image"
	"log"

	"github.com/marginal/marginal/vision"
)

// photographAndCrop returns an image, and the part of it from (30, 10) on.
func photographAndCrop() (photograph, crop image.Image) {
	photograph, err := vision.Read("testdata/keypoints.png", 0)
	if err != nil {
		log.Fatal(err)
	}
	return photograph, photograph.(*image.Gray).SubImage(image.Rect(30, 10, 110, 80))
}

func ExampleSIFT_Detect() {
	photograph, _ := photographAndCrop()
	features, err := vision.SIFT{Keypoints: 20}.Detect(context.Background(), photograph)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(features.Keypoints), "keypoints, each with", features.Descriptors.Dim, "numbers")
	// Output: 20 keypoints, each with 128 numbers
}

func ExampleMatcher_Align() {
	ctx := context.Background()
	photograph, crop := photographAndCrop()
	whole, err := vision.SIFT{}.Detect(ctx, photograph)
	if err != nil {
		log.Fatal(err)
	}
	part, err := vision.SIFT{}.Detect(ctx, crop)
	if err != nil {
		log.Fatal(err)
	}
	alignment, err := vision.Matcher{}.Align(ctx, part, whole)
	if err != nil {
		log.Fatal(err)
	}
	if len(alignment.Inliers) > 0 {
		x, y := alignment.Map.Apply(0, 0)
		fmt.Printf("the crop starts at (%.0f, %.0f)\n", x, y)
	}
	// Output: the crop starts at (30, 10)
}

func ExampleFingerprint_Compare() {
	ctx := context.Background()
	photograph, crop := photographAndCrop()
	known, err := vision.NewFingerprint(ctx, photograph)
	if err != nil {
		log.Fatal(err)
	}
	upload, err := vision.NewFingerprint(ctx, crop)
	if err != nil {
		log.Fatal(err)
	}
	likeness, err := upload.Compare(ctx, known)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("copy:", likeness.Distance <= vision.CopyDistance, "mirrored:", likeness.Mirrored)
	// Output: copy: true mirrored: false
}
