// Duplicates is a service that finds copies of images: scaled, compressed, brightened,
// mirrored, turned, tilted, cropped, framed or captioned.
//
//	go run ./examples/duplicates                           # try it on built-in images
//	go run ./examples/duplicates -index duplicates.mrgl    # serve; a new directory starts empty
//	curl -T cat.jpg http://127.0.0.1:8080/images/7         # add or replace
//	curl -X DELETE http://127.0.0.1:8080/images/7
//	curl --data-binary @copy.jpg 'http://127.0.0.1:8080/search?k=5'
//
// Without -index it edits some of the built-in images, looks for their originals, and
// writes duplicates.png, duplicates.mrgl and copy.jpg. It never replaces a file.
//
// A search answers {"matches": [{"id": 7, "distance": 0.004}]}: up to k images within
// the radius, nearest first. A distance runs from 0 to 2, and is the lesser of that between
// the whole images' layouts and that between their pictures once keypoints have aligned them.
// Copies of photographs are mostly within the default radius of 0.05; images that look alike
// anyway, as in a catalogue, need less, such as ?radius=0.01. A failure is {"error": "..."}.
// GET /healthz answers 204.
//
// The index is a collection, with about 100 kB for each image, which include a grey thumbnail.
// An image is added or removed whole, and that is on the disk when the answer comes.
// There is no authentication, so by default only this machine can connect.
//
// If -index names a file, in which this program once kept only layouts, the file becomes
// NAME.old and a collection takes its place. Stop any server that has the file open first.
// Its images are found by their layouts alone until they are put again.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"os"

	"github.com/marginal/marginal/collection"
	"github.com/marginal/marginal/examples/internal/service"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("duplicates: ")
	path := flag.String("index", "", "`directory` of the index to serve, which is created if need be")
	address := flag.String("address", "127.0.0.1:8080", "`host:port` to listen on, with -index")
	out := flag.String("out", ".", "`folder` for what the trial writes, without -index")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name your index with -index, or see -help", flag.Arg(0))
	}
	if err := run(*path, *address, *out); err != nil {
		log.Fatal(err)
	}
}

func run(path, address, out string) error {
	ctx, stop := service.UntilSignal()
	defer stop()
	if path == "" {
		return try(ctx, os.Stdout, out)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	return serve(ctx, listener, path)
}

// serve answers until ctx ends.
func serve(ctx context.Context, listener net.Listener, path string) error {
	images, err := openLibrary(ctx, path)
	if err != nil {
		return err
	}
	count, err := images.Count(ctx, collection.Exists("id"))
	if err == nil {
		log.Printf("%s, with %d images, is at http://%s", path, count, listener.Addr())
		err = service.Serve(ctx, listener, newHandler(images))
	}
	return errors.Join(err, images.Close())
}
