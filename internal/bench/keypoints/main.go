// Keypoints prints, as JSON, the keypoints of two image files, their matches and the map between
// them, with the least time that each step takes. compare.py runs it beside OpenCV.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"math"
	"os"
	"time"

	"github.com/marginal/marginal/vision"
)

type result struct {
	Detect, Match, Verify float64 // seconds; Detect is for the first image
	From, To              []vision.Keypoint
	Matches               []vision.Match
	Map                   vision.Homography
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: keypoints exact|approximate IMAGE COPY")
	}
	r, err := measure(context.Background(), vision.Matcher{Approximate: os.Args[1] == "approximate"}, os.Args[2], os.Args[3])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(r)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, matcher vision.Matcher, first, second string) (r result, err error) {
	original, errFirst := vision.Read(first, 0)
	edited, errSecond := vision.Read(second, 0)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return r, err
	}
	// fastest does nothing once a step has failed.
	fastest := func(step func()) float64 {
		seconds := math.Inf(1)
		for i := 0; i < 3 && err == nil; i++ {
			start := time.Now()
			step()
			seconds = min(seconds, time.Since(start).Seconds())
		}
		return seconds
	}
	sift := vision.SIFT{Pixels: 1 << 28} // always doubles the image, as OpenCV does
	to, err := sift.Detect(ctx, edited)
	var from vision.Features
	var alignment vision.Alignment
	r.Detect = fastest(func() { from, err = sift.Detect(ctx, original) })
	r.Match = fastest(func() { r.Matches, err = matcher.Match(ctx, from, to) })
	r.Verify = fastest(func() { alignment, err = matcher.Verify(ctx, from, to, r.Matches) })
	r.From, r.To, r.Map = from.Keypoints, to.Keypoints, alignment.Map
	return r, err
}
