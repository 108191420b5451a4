package receipt

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/tensor/driver"
)

// The errors of [Receipt.Verify], beside [ErrEdited], which it wraps with details.
var (
	ErrFailed   = errors.New("failed")
	ErrFiltered = errors.New("filtered")
	ErrMasked   = errors.New("masked")
	ErrUnbound  = errors.New("unbound")
	ErrStale    = errors.New("stale")
	ErrRung     = errors.New("too low a rung")
	ErrUnsigned = errors.New("unsigned")
)

// Requirements are what [Receipt.Verify] asks beyond a whole, bound and passing run.
type Requirements struct {
	// Source returns an error unless a bound receipt is for the right build: see
	// [ForBuild], and Check in package source. Nil accepts any.
	Source func(Source) error
	// Rung is the lowest kind of device that will do. Empty accepts any.
	Rung driver.Kind
	// Signers are keys of which one must have signed. Without any, none need have.
	Signers []ed25519.PublicKey
	// Switches names those of [Receipt.Masks] that may have been in force.
	Switches []string
}

// Masks returns the names of the switches in force that kept code or a fault out
// of the run: a fallback passes where a feature is masked, and a wait or a timestamp
// after each launch hides a race. A pass then says nothing of the device without them.
func (r *Receipt) Masks() []string {
	masks := []string{"INGOT_MASK", "INGOT_SYNC", "trace"}
	switch r.Device.Backend {
	case "cpu":
		masks = []string{"INGOT_CPU_VECTOR", "INGOT_CPU_BLAS", "trace"}
	case "cuda":
		masks = append(masks, "CUDA_LAUNCH_BLOCKING")
	}
	return slices.DeleteFunc(masks, func(name string) bool { return r.Switches[name] == "" || r.Switches[name] == "0" })
}

// Rung returns 1 for emulated, 2 for software, 3 for hardware and 0 for anything else.
func Rung(kind driver.Kind) int {
	return 1 + slices.Index([]driver.Kind{driver.Emulated, driver.Software, driver.Hardware}, kind)
}

// Verify returns nil if the receipt is evidence that its workloads pass.
// Otherwise it joins every reason why not, each on one line that is safe to print.
func (r *Receipt) Verify(want Requirements) error {
	var reasons []error
	refuse := func(format string, args ...any) { reasons = append(reasons, oneLine{fmt.Errorf(format, args...)}) }

	switch signers, err := r.Signers(); {
	case err != nil:
		refuse("%w", err)
	case len(want.Signers) == 0 || slices.ContainsFunc(signers, func(key ed25519.PublicKey) bool { return hasKey(want.Signers, key) }):
	case len(signers) == 0:
		refuse("%w: it has no signature; sign it on the machine that ran it", ErrUnsigned)
	default:
		refuse("%w by any accepted key: its signer is %s", ErrUnsigned, KeyText(signers[0]))
	}
	if _, findings := r.Verdict(); len(findings) == 1 {
		refuse("%w: %.300v", ErrFailed, findings[0].String())
	} else if len(findings) > 1 {
		refuse("%w: %.300v (and %d more)", ErrFailed, findings[0].String(), len(findings)-1)
	}
	if r.Filter != "" {
		refuse("%w: only the cases that match %q ran; qualify again without --match", ErrFiltered, r.Filter)
	}
	for _, name := range r.Masks() {
		if !slices.Contains(want.Switches, name) {
			refuse("%w: it ran with %s=%s; qualify again without it, or allow that switch", ErrMasked, name, r.Switches[name])
		}
	}
	if !r.Source.Bound {
		refuse("%w: the binary did not know its source; build it with scripts/qualify, or from a commit without changes", ErrUnbound)
	} else if want.Source != nil {
		if err := want.Source(r.Source); err != nil {
			refuse("%w", err)
		}
	}
	if want.Rung != "" && Rung(want.Rung) == 0 {
		refuse("%q is not a rung; require hardware, software or emulated", want.Rung)
	} else if Rung(r.Device.Kind) < Rung(want.Rung) {
		refuse("%w: %s is %s, and %s is required", ErrRung, r.Device.ID, r.Device.Kind, want.Rung)
	}
	return errors.Join(reasons...)
}

// oneLine is an error that may hold text from a file.
type oneLine struct{ error }

func (e oneLine) Error() string { return plaintext.Line(e.error.Error()) }
func (e oneLine) Unwrap() error { return e.error }

// Names returns what the build can be called, of its source digest, its commit if
// the tree had no changes, its module's checksum and the hash of its executable.
func (s Source) Names() []string {
	if s.Dirty {
		s.Commit = ""
	}
	return slices.DeleteFunc([]string{s.Digest, s.Commit, s.Sum, s.Executable}, func(name string) bool { return name == "" })
}

// ForBuild returns a check that a source has one of these among its [Source.Names].
// A hash may be without its "sha256:", and cut to no fewer than 12 digits.
func ForBuild(names ...string) (func(Source) error, error) {
	const shortest = 12
	bare := func(name string) string {
		if strings.HasPrefix(name, "h1:") { // Base64, where case counts.
			return name
		}
		return strings.TrimPrefix(strings.ToLower(name), "sha256:")
	}
	if len(names) == 0 {
		return nil, errors.New("no build is named")
	}
	for _, name := range names {
		if b := bare(name); len(b) < shortest || !strings.HasPrefix(b, "h1:") && strings.Trim(b, "0123456789abcdef") != "" {
			return nil, fmt.Errorf("%q names no build; give at least %d digits of a commit, a source digest or an executable's SHA-256, or a module's checksum", name, shortest)
		}
	}
	return func(s Source) error {
		for _, has := range s.Names() {
			if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(bare(has), bare(name)) }) {
				return nil
			}
		}
		return fmt.Errorf("%w: it is for %v, and not for %.19s", ErrStale, s, names[0])
	}, nil
}

// String describes the build in a few words.
func (s Source) String() string {
	var parts []string
	if s.Commit != "" && s.Dirty {
		parts = append(parts, fmt.Sprintf("commit %.12s with changes", s.Commit))
	} else if s.Commit != "" {
		parts = append(parts, fmt.Sprintf("commit %.12s", s.Commit))
	}
	if s.Digest != "" {
		parts = append(parts, fmt.Sprintf("source %.19s", s.Digest))
	}
	if s.Sum != "" {
		parts = append(parts, "module "+s.Sum)
	}
	return cmp.Or(strings.Join(parts, ", "), "an unknown source")
}
