// Keypoints prints, as a line of JSON for each image file, what vision.SIFT finds and the
// least of three times that it takes on one core. compare.py runs it beside OpenCV.
package main

import (
	"context"
	"encoding/json"
	"log"
	"math"
	"os"
	"time"

	"github.com/marginal/marginal/vision"
)

type result struct {
	Seconds     float64
	Keypoints   []vision.Keypoint
	Descriptors []byte // in 512ths
}

func main() {
	for _, path := range os.Args[1:] {
		r, err := measure(path)
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(r)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func measure(path string) (r result, err error) {
	img, err := vision.Read(path, 0)
	if err != nil {
		return r, err
	}
	likeOpenCV := vision.SIFT{Pixels: 1 << 28} // always doubles the image
	var f vision.Features
	r.Seconds = math.Inf(1)
	for range 3 {
		start := time.Now()
		if f, err = likeOpenCV.Detect(context.Background(), img); err != nil {
			return r, err
		}
		r.Seconds = min(r.Seconds, time.Since(start).Seconds())
	}
	r.Keypoints = f.Keypoints
	for _, v := range f.Descriptors.Data {
		r.Descriptors = append(r.Descriptors, byte(min(512*v+0.5, 255)))
	}
	return r, nil
}
