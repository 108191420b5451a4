package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/safetensors"
)

// A session is what the rows of one run share.
type session struct {
	options
	peers    []*peer
	scratch  string   // a folder for the files that carry tensors to and from peers
	releases []func() // run when the current row ends
}

// open starts the peers that the rows need. The session must be closed even after an error.
func (s *session) open(ctx context.Context) (err error) {
	if s.scratch, err = os.MkdirTemp("", "ingot-bench-"); err != nil {
		return err
	}
	for _, r := range s.rows {
		for _, name := range s.rivals(r) {
			if s.peer(name) == nil {
				p, err := startPeer(ctx, s.options, name)
				if err != nil {
					return err
				}
				s.peers = append(s.peers, p)
			}
		}
	}
	return nil
}

func (s *session) close() {
	for _, p := range s.peers {
		p.stop()
	}
	os.RemoveAll(s.scratch)
}

// peer returns the peer of that name, or nil if it takes no part.
func (s *session) peer(name string) *peer {
	if i := slices.IndexFunc(s.peers, func(p *peer) bool { return p.name == name }); i >= 0 {
		return s.peers[i]
	}
	return nil
}

func (s *session) file(name string) string { return filepath.Join(s.scratch, name) }

// share writes the file of operands. Unlike [safetensors.Save], it does not wait for the disk.
func (s *session) share(operands map[string]*tensor.Tensor) error {
	os.Remove(s.file("operands")) // Some file systems flush a file that was truncated.
	os.Remove(s.file("result"))
	file, err := os.Create(s.file("operands"))
	if err != nil {
		return err
	}
	return errors.Join(safetensors.Write(file, operands, nil), file.Close())
}

func (s *session) afterRow(release func()) { s.releases = append(s.releases, release) }

func (s *session) endRow() {
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
	runtime.GC()
	tensor.CPU.Trim()
}

func (s *session) measure(ctx context.Context, r row) result {
	defer s.endRow()
	var figures []series
	contenders, err := r.work.prepare(ctx, s)
	if err == nil {
		figures, err = hold(ctx, r.work, contenders, s.rounds)
	}
	if err != nil {
		return result{Row: r.name, Unit: r.work.unit.name, Error: err.Error()}
	}
	return judge(r, figures)
}
