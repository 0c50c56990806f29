package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed peers/*.py
var scripts embed.FS

// peers is a Python process that times the peers of a case on the inputs that the case shared.
type peers struct {
	process *exec.Cmd
	folder  string
	asks    io.WriteCloser
	answers *json.Decoder
}

// A peerResult describes the fastest peer. It is zero if the case has none.
type peerResult struct {
	Name    string   `json:"name"`
	Seconds float64  `json:"seconds"`
	Quality *float64 `json:"quality"`
	Error   string   `json:"error"`
}

func startPeers(python string) (*peers, error) {
	folder, err := os.MkdirTemp("", "peers")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(folder, scripts); err != nil {
		return nil, err
	}
	p := &peers{folder: folder, process: exec.Command(python, filepath.Join(folder, "peers", "serve.py"))}
	// Idle OpenMP threads would spin while we are timed.
	p.process.Env = append(os.Environ(), "OMP_WAIT_POLICY=passive")
	p.process.Stderr = os.Stderr
	if p.asks, err = p.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.answers = json.NewDecoder(out)
	if err := p.process.Start(); err != nil {
		return nil, err
	}
	var ready struct{} // so that its imports do not run while we are timed
	return p, p.answers.Decode(&ready)
}

func (p *peers) time(name string, t *trial) (r peerResult, err error) {
	ask := struct {
		Name   string                     `json:"name"`
		Size   string                     `json:"size"`
		Folder string                     `json:"folder"`
		Values map[string]json.RawMessage `json:"values"`
	}{name, sizeNames[t.size], t.folder, t.inputs}
	if err := json.NewEncoder(p.asks).Encode(ask); err != nil {
		return r, err
	}
	if err := p.answers.Decode(&r); err != nil {
		return r, err
	}
	if r.Error != "" {
		return r, fmt.Errorf("peer: %s", r.Error)
	}
	return r, nil
}

func (p *peers) close() error {
	return errors.Join(p.asks.Close(), p.process.Wait(), os.RemoveAll(p.folder))
}
