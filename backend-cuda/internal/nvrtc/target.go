package nvrtc

import (
	"fmt"
	"runtime"
)

// A Version is a release of CUDA as the driver reports it: 1000 × major + 10 × minor.
type Version int32

// Major returns 12 for CUDA 12.9.
func (v Version) Major() int { return int(v / 1000) }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v/1000, v%1000/10) }

// An Architecture is a compute capability: 10 × major + minor.
type Architecture int32

func (a Architecture) String() string { return fmt.Sprintf("%d.%d", a/10, a%10) }

// A Target is what to compile to: machine code, or else PTX for the driver to finish.
type Target struct {
	Architecture Architecture
	Cubin        bool
}

// Target returns what l can produce that the given driver runs on the given card.
//
// A driver loads machine code from any release up to its own major one, and that
// code runs on later cards of the same major architecture. PTX runs on every
// later card, but only a driver as new as the compiler can read it.
func (l *Library) Target(card Architecture, driver Version) (Target, error) {
	var nearest Architecture
	for _, a := range l.Architectures {
		if a <= card {
			nearest = max(nearest, a)
		}
	}
	switch {
	case l.Version.Major() > driver.Major():
		return Target{}, fmt.Errorf("NVRTC %v is too new for a driver of CUDA %v", l.Version, driver)
	case nearest == 0:
		return Target{}, fmt.Errorf("NVRTC %v has dropped compute capability %v", l.Version, card)
	case nearest == card:
		return Target{card, true}, nil
	case l.Version <= driver:
		return Target{nearest, false}, nil
	case nearest/10 == card/10:
		return Target{nearest, true}, nil
	}
	return Target{}, fmt.Errorf("NVRTC %v does not know compute capability %v, and a driver of CUDA %v cannot read its PTX", l.Version, card, driver)
}

// Options returns the compiler's command line. Its defaults already keep
// subnormals, and round quotients and roots correctly.
func (l *Library) Options(t Target) []string {
	options := []string{fmt.Sprintf("--gpu-architecture=compute_%d", t.Architecture)}
	if t.Cubin {
		options = []string{fmt.Sprintf("--gpu-architecture=sm_%d", t.Architecture), "--ptxas-options=--warn-on-spills"}
	}
	options = append(options, "--std=c++17", "--fmad=false")
	if l.Version >= 12090 {
		// Where there is a driver it would keep a cache of its own, whose hits come without the warning of a spill.
		options = append(options, "--no-cache")
	}
	if runtime.GOOS == "linux" {
		// Otherwise every compilation raises the stack limit of the whole process.
		options = append(options, "--modify-stack-limit=false")
	}
	return options
}
