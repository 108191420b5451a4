// Package receipt is the record of what one binary did on one device: its
// format, its verdict and its digest. It opens no device, so it serves any
// program that checks receipts.
//
// [Read] refuses a file that was cut short or edited. [Receipt.Verdict]
// recomputes the verdict from the rules and measurements in the file, trusting
// no status that says "pass". [Receipt.Verify] asks all else that makes it
// evidence. Anyone can recompute a digest, so only a [Signature] shows who
// stands behind a receipt.
//
// The packages below this one compare receipts, gate a release, and write reports.
package receipt

import (
	_ "embed"
	"time"

	"github.com/ingot/ingot/tensor/driver"
)

const (
	// formatName is the first field of every receipt.
	formatName = "ingot-receipt"
	// formatVersion rises only if a field changes its meaning. A release may add fields,
	// which are left out when they are zero, so that earlier receipts keep their digests.
	formatVersion = 1
)

// Schema is the JSON Schema of a receipt.
//
//go:embed schema.json
var Schema string

// A Receipt says what one binary did on one device. It names no host and no user.
type Receipt struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Status  Status    `json:"status"`          // Pass or Fail.
	Label   string    `json:"label,omitempty"` // The target that the machine stands for, in its owner's words.
	Time    time.Time `json:"time"`
	OS      string    `json:"os"`
	Arch    string    `json:"arch"`
	Source  Source    `json:"source"`
	Device  Device    `json:"device"`
	// Switches are the run-time settings in force that change how the device is used.
	Switches map[string]string `json:"switches,omitempty"`
	Depth    string            `json:"depth"`
	// Filter is the pattern that chose the cases. With one, the workloads are
	// incomplete: a pass speaks only for the cases listed.
	Filter    string     `json:"filter,omitempty"`
	Workloads []Workload `json:"workloads"`

	Digest     string      `json:"digest"` // Of all the above: see [Receipt.Seal].
	Signatures []Signature `json:"signatures,omitempty"`
}

// A Signature vouches for a receipt's digest. Adding one leaves the digest as it is.
type Signature struct {
	Algorithm string `json:"algorithm"` // "ed25519".
	Key       string `json:"key"`       // The public key, as [KeyText] and a policy write it.
	Value     string `json:"value"`     // In base64.
}

// A Source identifies the binary that ran, and what it was built from.
type Source struct {
	Bound   bool    `json:"bound"` // There is a Binding.
	Binding Binding `json:"binding,omitempty"`
	Module  string  `json:"module,omitempty"` // The main module's path.
	Sum     string  `json:"sum,omitempty"`    // Its checksum, if it came from a module proxy.
	Commit  string  `json:"commit,omitempty"`
	Dirty   bool    `json:"dirty"`
	// Digest is a hash of the source files without documents and receipts, as package source computes it.
	Digest     string            `json:"digest,omitempty"`
	Tags       string            `json:"tags"`
	Go         string            `json:"go"`
	Modules    map[string]string `json:"modules,omitempty"`    // Versions by path.
	Executable string            `json:"executable,omitempty"` // A hash of the file, if it can be read.
}

// Outside is the version of a module that was replaced by a folder beyond the
// main module's. A binding covers it only if that folder is in the same workspace.
const Outside = "(outside)"

// A Binding says how a binary knew its source.
type Binding string

// The bindings.
const (
	Linked Binding = "linked" // The digest was linked in.
	Files  Binding = "files"  // The digest is of files that the program named when it ran.
	Commit Binding = "commit" // Go stamped it with a commit, from a tree without changes.
	Module Binding = "module" // It was installed from a published module, whose checksum it has.
)

// A Device is the one that was qualified. Its Kind is the rung of evidence:
// only hardware is proof for a GPU.
type Device struct {
	ID      string `json:"device"` // Such as vulkan:0.
	Backend string `json:"backend"`
	driver.Info
	// FastPaths has those that the cases reached. One that is absent was not used.
	FastPaths []FastPath `json:"fast_paths,omitempty"`
}

// Unopened is the kind of a device whose driver crashed or hung before it could say what it is.
const Unopened driver.Kind = "unopened"

// A FastPath is a way to multiply matrices that is used only if it agrees with the portable kernels.
type FastPath struct {
	Kind    string `json:"kind"` // "blas" or "matrix".
	Name    string `json:"name"`
	Refused string `json:"refused,omitempty"` // Why; empty if it was in use.
}

// A Workload is the rules that some cases ran under, and what became of them.
type Workload struct {
	Name   string `json:"name"`
	Status Status `json:"status"` // Pass or Fail.
	// Hash is of the name, the rules and the cases' names. Runs with equal hashes were asked the same.
	Hash string `json:"hash"`
	// Isolated says that the cases ran in a child process, under the rules' limits.
	Isolated bool     `json:"isolated"`
	Rules    Rules    `json:"rules"`
	Problems []string `json:"problems,omitempty"` // Those that belong to no case, such as a missing one.
	Planned  int      `json:"planned"`            // How many cases were selected before any ran.
	Results  []Result `json:"results"`

	// Micros is each result's time in microseconds, with its reference but without
	// compiling, and CompileMicros the time compiling. They stand apart from the
	// results, whose lines then stay the same from run to run.
	Micros        []int64 `json:"micros"`
	CompileMicros []int64 `json:"compile_micros"`
	// Nanos is each result's timing distribution, on hardware: the nanoseconds that
	// its operations took in each of several runs, in rising order. They are by the
	// device's clock, without the reference, the checks or compiling. A case has
	// none if it failed, ran no operation, took a tenth of its time limit, or has a [Timing] of its own.
	Nanos [][]int64 `json:"nanos,omitempty"`
}

// A Result is what one case measured. Zeros are left out of the file.
type Result struct {
	Case   string `json:"case"`
	Status Status `json:"status"`
	Measurements
	Timing *Timing `json:"timing,omitempty"` // For a case that measures speed.

	// For a case that did not pass:

	Cause  Cause  `json:"cause,omitempty"`
	Reason string `json:"reason,omitempty"`
	Log    string `json:"log,omitempty"`   // What its process wrote meanwhile.
	Rerun  string `json:"rerun,omitempty"` // The command that runs only this case.
}

// Measurements are those of a case, or the worst and the totals of several.
type Measurements struct {
	// An element is right if |got - want| ≤ Abs + Rel·|want|. Both are 0 where results must be exact.
	Abs float64 `json:"abs,omitempty"`
	Rel float64 `json:"rel,omitempty"`

	MaxError float64 `json:"max_error,omitempty"` // The largest difference between finite elements.
	Used     float64 `json:"used,omitempty"`      // The largest share of the tolerance that an error took up.

	Fallbacks uint64 `json:"fallbacks,omitempty"`
	Excused   uint64 `json:"excused,omitempty"` // How many of them a missing capability accounts for.
	Lacks     string `json:"lacks,omitempty"`   // That capability.

	Copies     uint64 `json:"copies,omitempty"`
	WantCopies uint64 `json:"want_copies,omitempty"` // The layout copies that the case asked for.

	Peak   int64 `json:"peak_bytes,omitempty"`   // The most bytes in use on the device, beyond those at the start.
	Leaked int64 `json:"leaked_bytes,omitempty"` // The bytes of those that were in use at the end.
}

// A Timing is the distribution of the seconds that some work took, once its kernels were compiled.
type Timing struct {
	Samples int     `json:"samples"`
	Min     float64 `json:"min"`
	Median  float64 `json:"median"`
	P90     float64 `json:"p90"`
	Max     float64 `json:"max"`
	Rate    float64 `json:"rate"` // At the median.
	Unit    string  `json:"unit"` // Of the rate, such as GB/s.
	// Load is the share of the host's processors, from 0 to 1, that other work took from a probe straight afterwards.
	Load float64 `json:"load,omitempty"`
}

// A Status is a verdict.
type Status string

// The verdicts. Any but Pass fails the receipt.
const (
	Pass        Status = "pass"
	Fail        Status = "fail"
	Skip        Status = "skip"        // The case did not run.
	Unsupported Status = "unsupported" // It needs something that this build does not implement.
)

// A Cause is the kind of a failure.
type Cause string

// The causes.
const (
	Wrong     Cause = "wrong"     // A value is outside its tolerance.
	Error     Cause = "error"     // The case returned some other error.
	Unchecked Cause = "unchecked" // It checked nothing.
	Fallback  Cause = "fallback"
	Copy      Cause = "copy"
	Leak      Cause = "leak"
	Memory    Cause = "memory" // It passed the budget for the device, or the limit for the process.
	Slow      Cause = "slow"
	Hang      Cause = "hang"
	Crash     Cause = "crash"
)
