package tensor

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/ingot/ingot/tensor/driver"
)

// Switches take parts of the library out of use, to find which one is at fault
// or to get round a bad driver without a new build. Those of the environment
// and those of [SetSwitches] add up, so a program cannot undo its operator's.
type Switches struct {
	// Disable names backends whose drivers are never loaded: INGOT_DISABLE=cuda,rocm.
	Disable []string
	// Mask names features that every GPU is taken to lack: INGOT_MASK=subgroups,blas.
	Mask []Feature
	// Sync waits for a GPU after every launch, so that a fault is the error of
	// the operation that raised it: INGOT_SYNC=1.
	Sync bool
}

const (
	disableVariable = "INGOT_DISABLE"
	maskVariable    = "INGOT_MASK"
	syncVariable    = "INGOT_SYNC"
)

var programSwitches atomic.Pointer[Switches]

// SetSwitches replaces the program's switches. A device keeps those that it was
// opened with, so this fails while any but the CPU is open.
func SetSwitches(s Switches) error {
	opening.Lock()
	defer opening.Unlock()
	err := s.check("Disable", "Mask")
	for d := range openDevices.Range {
		if err == nil {
			err = driver.Errorf(ErrDevice, "%v is open", d).Check("set switches before a device's first use, or close it")
		}
	}
	if err != nil {
		return driver.InOp("tensor.SetSwitches", err)
	}
	s.Disable, s.Mask = slices.Clone(s.Disable), slices.Clone(s.Mask)
	programSwitches.Store(&s)
	return nil
}

// ActiveSwitches returns the switches in force, with each list sorted. While a
// variable is misspelt it returns an error, and so does opening any GPU.
func ActiveSwitches() (Switches, error) {
	s := Switches{Disable: listIn[string](disableVariable), Mask: listIn[driver.Feature](maskVariable)}
	err := s.check(disableVariable, maskVariable)
	if err != nil {
		return Switches{}, err
	}
	if text := strings.TrimSpace(os.Getenv(syncVariable)); text != "" {
		if s.Sync, err = strconv.ParseBool(text); err != nil {
			return Switches{}, driver.Errorf(ErrValue, "%s is %q", syncVariable, text).Check("set it to 1 or 0")
		}
	}
	if p := programSwitches.Load(); p != nil {
		s = Switches{append(s.Disable, p.Disable...), append(s.Mask, p.Mask...), s.Sync || p.Sync}
	}
	slices.Sort(s.Disable)
	slices.Sort(s.Mask)
	return Switches{slices.Compact(s.Disable), slices.Compact(s.Mask), s.Sync}, nil
}

// Environ returns the NAME=value entries that put s in force in another process.
func (s Switches) Environ() (entries []string) {
	if len(s.Disable) > 0 {
		entries = append(entries, disableVariable+"="+commas(s.Disable))
	}
	if len(s.Mask) > 0 {
		entries = append(entries, maskVariable+"="+commas(s.Mask))
	}
	if s.Sync {
		entries = append(entries, syncVariable+"=1")
	}
	return entries
}

// check takes the names by which the user knows the two lists.
func (s Switches) check(disable, mask string) error {
	if err := allAmong(disable, s.Disable, Backends()); err != nil {
		return err
	}
	return allAmong(mask, s.Mask, driver.Features())
}

func allAmong[T ~string](setting string, list, known []T) error {
	for _, name := range list {
		if !slices.Contains(known, name) {
			return driver.Errorf(ErrValue, "%s has the unknown name %q", setting, name).Check("choose among %s", commas(known))
		}
	}
	return nil
}

func listIn[T ~string](variable string) (list []T) {
	for name := range strings.FieldsFuncSeq(os.Getenv(variable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		list = append(list, T(strings.ToLower(name)))
	}
	return list
}

func commas[T ~string](list []T) string {
	names := make([]string, len(list))
	for i, name := range list {
		names[i] = string(name)
	}
	return strings.Join(names, ",")
}
