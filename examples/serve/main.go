// Serve answers HTTP requests with the predictions of a saved model.
//
//	go run ./examples/concepts    # writes model.mrgl and request.json
//	go run ./examples/serve -model model.mrgl
//	curl -d @request.json http://127.0.0.1:8080/predict
//
// POST /predict takes rows of features, as the model was trained on them:
//
//	{"rows": [[0.1, 0.7], [0.9, 0.2]]}
//
// A tagger, such as examples/tagger saves, takes one sentence, and answers with a row for each word.
// The fields of the type sentence give its other forms.
//
//	{"words": ["7", "Mill", "Road"]}
//
// It answers with the labels, and for each row the chosen labels, a score for each
// label and, if the model has them, probabilities. A failure is {"error": "..."}.
// GET /healthz answers 204.
//
// POST /image takes an image file, for a model that starts with a step of package vision,
// and answers alike:
//
//	curl --data-binary @photo.jpg http://127.0.0.1:8080/image
//
// There is no authentication, so by default only this machine can connect.
// An interrupt or SIGTERM lets the requests under way finish.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/marginal/marginal"
	"github.com/marginal/marginal/examples/internal/service"

	// A model loads only if the packages of its parts are imported.
	_ "github.com/marginal/marginal/calib"
	_ "github.com/marginal/marginal/cv"
	_ "github.com/marginal/marginal/feature"
	_ "github.com/marginal/marginal/knn"
	_ "github.com/marginal/marginal/svm"
	_ "github.com/marginal/marginal/svm/linear"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("serve: ")
	path := flag.String("model", "model.mrgl", "`file` that marginal.Save wrote")
	address := flag.String("address", "127.0.0.1:8080", "`host:port` to listen on")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name your model with -model, or see -help", flag.Arg(0))
	}
	if err := run(*path, *address); err != nil {
		log.Fatal(err)
	}
}

func run(path, address string) error {
	model, err := load(path)
	if err != nil {
		return err
	}
	ctx, stop := service.UntilSignal()
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("%s is at http://%s/predict", path, listener.Addr())
	return service.Serve(ctx, listener, newHandler(model, service.Timeout))
}

func load(path string) (marginal.Predictor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w\n(go run ./examples/concepts saves a model; -model names it)", err)
	}
	defer file.Close()
	model, err := marginal.Load[marginal.Predictor](file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}
