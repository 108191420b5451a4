package main

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	cpu "github.com/ingot/ingot/backend-cpu"
	"github.com/ingot/ingot/tensor"
)

// The peers.
const (
	torch       = "PyTorch"
	numpy       = "NumPy"
	llamaCpp    = "llama.cpp"
	onnxRuntime = "ONNX Runtime"
)

//go:embed peers/peer.py
var peerScript string

// A peer is a Python process that holds one library and serves requests, one
// JSON object a line; peers/peer.py describes them.
type peer struct {
	name, version string
	process       *exec.Cmd
	requests      io.WriteCloser
	replies       *bufio.Reader
	stderr        strings.Builder
}

type request map[string]any

type reply struct {
	Error, Version string
	Threads        int
	Seconds        float64
	Tokens         []int
	Shortfall      float64
}

func peerEnvironment(threads int) []string {
	// These two would hold OpenBLAS to an older processor's kernels and block sizes.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OPENBLAS_CORETYPE=") || strings.HasPrefix(v, "OPENBLAS_L2_SIZE=")
	})
	// ingot is held to AVX2 by the processor or by INGOT_CPU_VECTOR. llama.cpp and ONNX Runtime have no such switch.
	if host, _ := tensor.CPU.Info(); host.Capabilities.Vector == "avx2" {
		env = append(env, "ATEN_CPU_CAPABILITY=avx2", "MKL_ENABLE_INSTRUCTIONS=AVX2", "ONEDNN_MAX_CPU_ISA=AVX2")
		if slices.Contains(cpu.Vectors(), "avx512") {
			env = append(env, "OPENBLAS_CORETYPE=Haswell")
		}
	}
	n := strconv.Itoa(threads)
	return append(env, "OMP_NUM_THREADS="+n, "MKL_NUM_THREADS="+n, "OPENBLAS_NUM_THREADS="+n, "VECLIB_MAXIMUM_THREADS="+n,
		// glibc would hand large results back to the kernel, and the peer pay page
		// faults for the next one that ingot's caching allocator is spared.
		"MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000")
}

func startPeer(ctx context.Context, o options, name string) (*peer, error) {
	python, threads := o.python, o.threads
	if python == "" {
		return nil, errors.New("the peers need INGOT_PYTHON; use scripts/bench, which installs them, or pass --alone")
	}
	p := &peer{name: name, process: exec.CommandContext(ctx, python, "-P", "-c", peerScript, name, cmp.Or(o.torchDevice, "cpu"))}
	p.process.Env, p.process.Stderr = peerEnvironment(threads), &p.stderr
	var err error
	if p.requests, err = p.process.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := p.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.replies = bufio.NewReader(stdout)
	if err := p.process.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w; check INGOT_PYTHON", name, err)
	}
	hello, err := p.ask(request{"do": "describe"})
	if err == nil && hello.Threads != 0 && hello.Threads != threads {
		err = fmt.Errorf("it would use %d threads and ingot %d; pass --threads %[1]d", hello.Threads, threads)
	}
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	p.version = hello.Version
	return p, nil
}

func (p *peer) ask(r request) (answer reply, err error) {
	var line []byte
	if err = json.NewEncoder(p.requests).Encode(r); err == nil {
		line, err = p.replies.ReadBytes('\n')
	}
	if err != nil {
		p.stop()
		return answer, fmt.Errorf("the process ended (%v)\n%s", p.process.ProcessState, p.stderr.String())
	}
	if err := json.Unmarshal(line, &answer); err != nil {
		return answer, err
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// contender times the work that p was last given.
func (p *peer) contender(length time.Duration) contender {
	turn := repeating(length, func(n int) (float64, error) {
		answer, err := p.ask(request{"do": "time", "repetitions": n})
		return answer.Seconds, err
	})
	return contender{p.name, turn, func() error {
		_, err := p.ask(request{"do": "settle"})
		return err
	}}
}

func (p *peer) stop() {
	p.requests.Close()
	p.process.Wait()
}
