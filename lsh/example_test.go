package lsh_test

import (
	"context"
	"fmt"
	"log"
	"math/bits"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/lsh"
)

func ExampleCells() {
	ctx := context.Background()
	vectors := clustered(1, 12_000, 64) // a marginal.Dense

	index, err := lsh.Cells{Recall: 0.9}.Build(ctx, vectors, nil)
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.Search(ctx, vectors.Row(42), 10)
	if err != nil {
		log.Fatal(err)
	}
	recall, err := index.MeasureRecall(ctx, nil, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(hits), hits[0], recall >= 0.9)
	// Output: 10 {42 0} true
}

func ExampleHamming() {
	ctx := context.Background()
	vectors := clustered(1, 3000, 64) // a marginal.Dense

	// With Candidates set, the recall is measured rather than aimed at.
	index, err := lsh.Hamming{Bits: 128, Candidates: 100}.Build(ctx, vectors, nil)
	if err != nil {
		log.Fatal(err)
	}
	segments, err := index.Tuning()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(segments[0].Bits, segments[0].Candidates, segments[0].Recall > 0.9)
	// Output: 128 100 true
}

func ExampleTables() {
	ctx := context.Background()
	vectors := clustered(1, 3000, 64) // a marginal.Dense

	index, err := lsh.Tables{Count: 8, Bits: 10, Probes: 32}.Build(ctx, vectors, nil)
	if err != nil {
		log.Fatal(err)
	}
	copies, err := index.Within(ctx, vectors.Row(42), 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(copies)
	// Output: [{42 0}]
}

func ExampleBinary() {
	ctx := context.Background()
	hashes := lsh.Codes{Bits: 8, Words: []uint64{0b1111_0000, 0b1111_0001, 0b0000_1111}}
	index, err := lsh.Binary{}.Build(ctx, hashes, []int64{10, 20, 30})
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.Within(ctx, []uint64{0b1111_0011}, 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
	// Output: [{20 1} {10 2}]
}

func ExampleHash() {
	ctx := context.Background()
	rows := marginal.Dense{Dim: 2, Data: []float32{100, 100, 101, 101, 500, 500, 501, 501}}
	hasher, err := lsh.Hash{Bits: 16}.Fit(ctx, rows)
	if err != nil {
		log.Fatal(err)
	}
	codes, err := hasher.Codes(ctx, rows)
	if err != nil {
		log.Fatal(err)
	}
	near, far := bits.OnesCount64(codes.Words[0]^codes.Words[1]), bits.OnesCount64(codes.Words[0]^codes.Words[2])
	fmt.Println(codes.Len(), codes.Bits, near < far)
	// Output: 4 16 true
}
