package gate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/figure"
	"github.com/ingot/ingot/tensor/driver"
)

// Options say what [Policy.Check] holds receipts to.
type Options struct {
	// Build has the names of the build to be released, as for [receipt.ForBuild].
	Build []string
	// Expect returns the true form of a workload for which the policy has no hash,
	// or nil if it knows none: see Workload.Expect in package qualification.
	Expect func(name, depth string) *receipt.Workload
}

// A Decision is what a policy makes of some receipts. Its text is safe to print.
type Decision struct {
	Pass    bool      `json:"pass"`
	Targets []Outcome `json:"targets"`
	Refused []Miss    `json:"refused,omitempty"` // The files that are not intact receipts.
}

// An Outcome is what became of one target.
type Outcome struct {
	Target string `json:"target"`
	MetBy  string `json:"met_by,omitempty"` // A file's name, or empty.
	// Misses are the receipts with its label or backend that do not count, nearest first.
	Misses []Miss `json:"misses,omitempty"`
}

// A Miss is a file, and every reason why it does not count.
type Miss struct {
	File    string   `json:"file"`
	Reasons []string `json:"reasons"`
}

// Check looks for one receipt for each target that meets all of it. An error means that there is no decision.
func (p *Policy) Check(files []receipt.File, o Options) (*Decision, error) {
	build, err := receipt.ForBuild(o.Build...)
	if err != nil {
		return nil, err
	}
	if len(p.file.Targets) == 0 {
		return nil, fmt.Errorf("%w: it has no targets; get one from ReadPolicy", ErrPolicy)
	}
	c := checker{build, p.file.Hashes, o.Expect, map[[2]string]*receipt.Workload{}}
	d := &Decision{Pass: true}
	for _, f := range files {
		if f.Receipt == nil {
			d.Refused = append(d.Refused, miss(f.Name, []string{fmt.Sprint(f.Err)}))
		}
	}
	for _, t := range p.file.Targets {
		for _, name := range t.Workloads {
			if c.hashes[name] == nil && c.expected(name, t.Depth) == nil {
				return nil, fmt.Errorf("%w: this program does not know the workload %q, and a name alone proves nothing; check its spelling, or put its hash in [hashes]", ErrPolicy, name)
			}
		}
		outcome := Outcome{Target: plaintext.Line(t.String())}
		for _, f := range files {
			r := f.Receipt
			if r == nil || r.Device.Backend != t.Backend && (t.Label == "" || r.Label != t.Label) {
				continue
			}
			if reasons := c.objections(&t, r); reasons != nil {
				outcome.Misses = append(outcome.Misses, miss(f.Name, reasons))
			} else if outcome.MetBy == "" {
				outcome.MetBy = cmp.Or(plaintext.Line(f.Name), "(unnamed)")
			}
		}
		slices.SortStableFunc(outcome.Misses, func(a, b Miss) int { return len(a.Reasons) - len(b.Reasons) })
		d.Targets, d.Pass = append(d.Targets, outcome), d.Pass && outcome.MetBy != ""
	}
	return d, nil
}

func miss(file string, reasons []string) Miss {
	for i := range reasons {
		reasons[i] = plaintext.Line(reasons[i])
	}
	return Miss{plaintext.Line(file), reasons}
}

type checker struct {
	build  func(receipt.Source) error
	hashes map[string][]string
	expect func(name, depth string) *receipt.Workload
	known  map[[2]string]*receipt.Workload // What expect has said, since listing cases is slow.
}

func (c *checker) expected(name, depth string) *receipt.Workload {
	key := [2]string{name, depth}
	if _, asked := c.known[key]; !asked && c.expect != nil {
		c.known[key] = c.expect(name, depth)
	}
	return c.known[key]
}

// objections returns every reason why r does not meet t.
func (c *checker) objections(t *target, r *receipt.Receipt) (reasons []string) {
	object := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	for _, field := range [][3]string{{"backend", r.Device.Backend, t.Backend}, {"label", r.Label, t.Label}, {"OS", r.OS, t.OS}, {"architecture", r.Arch, t.Arch}} {
		if field[2] != "" && field[1] != field[2] {
			object("its %s is %q, and not %q", field[0], field[1], field[2])
		}
	}
	// Masks are judged below, with the other switches.
	if err := r.Verify(receipt.Requirements{Source: c.build, Rung: driver.Kind(t.Rung), Signers: t.keys, Switches: r.Masks()}); err != nil {
		reasons = append(reasons, strings.Split(err.Error(), "\n")...)
	}
	if slices.Index(depths, r.Depth) < slices.Index(depths, t.Depth) {
		object("its depth is %q, and %s is required", r.Depth, t.Depth)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Switches)) {
		if !slices.Contains(t.Switches, name) {
			object("it ran with %s=%s, which is not among the target's switches", name, r.Switches[name])
		}
	}
	var absent []string
	for _, name := range t.Workloads {
		i := slices.IndexFunc(r.Workloads, func(w receipt.Workload) bool { return w.Name == name })
		if i < 0 {
			absent = append(absent, name)
			continue
		}
		w := &r.Workloads[i]
		if r.Filter == "" { // Verify has objected to one that is filtered.
			if err := c.checkForm(w, r.Depth); err != nil {
				object("its %s is not the required one: %v", name, err)
			}
		}
		for _, f := range t.Floors {
			if f.Workload == name && r.Device.Kind == driver.Hardware { // Likewise to one that is not.
				reasons = append(reasons, f.breaches(w)...)
			}
		}
	}
	if absent != nil {
		object("it did not run %s", strings.Join(absent, ", "))
	}
	return reasons
}

// checkForm tells the required workload from another under its name.
func (c *checker) checkForm(w *receipt.Workload, depth string) error {
	if hashes := c.hashes[w.Name]; hashes != nil {
		if slices.Contains(hashes, w.Hash) {
			return nil
		}
		return fmt.Errorf("its hash %s is not in the policy", w.Hash)
	}
	want := c.expected(w.Name, depth)
	if want == nil {
		return fmt.Errorf("this program does not know it at the depth %q", depth)
	} else if want.Hash == w.Hash {
		return nil
	}
	var differences []string
	got, wanted := flatten(w.Rules), flatten(want.Rules)
	all := maps.Clone(got)
	maps.Copy(all, wanted)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if got[key] != wanted[key] {
			differences = append(differences, fmt.Sprintf("%s is %.60s, and not %.60s", key, cmp.Or(got[key], "unset"), cmp.Or(wanted[key], "unset")))
		}
	}
	ran := map[string]bool{}
	for _, r := range w.Results {
		ran[r.Case] = true
	}
	if missing := slices.DeleteFunc(slices.Clone(want.Results), func(r receipt.Result) bool { return ran[r.Case] }); len(missing) > 0 {
		differences = append(differences, fmt.Sprintf("it lacks %d of %d cases, such as %s", len(missing), len(want.Results), missing[0].Case))
	}
	return errors.New(cmp.Or(strings.Join(differences, "; "), "it has other cases than this program's; gate with the build that ran, or put its hash in the policy"))
}

// flatten returns each rule's value by its dotted key.
func flatten(rules receipt.Rules) map[string]string {
	flat := map[string]string{}
	var add func(key string, value json.RawMessage)
	add = func(key string, value json.RawMessage) {
		var table map[string]json.RawMessage
		if json.Unmarshal(value, &table) != nil {
			flat[key[1:]] = string(value)
		}
		for name, member := range table {
			add(key+"."+name, member)
		}
	}
	if text, err := json.Marshal(rules); err == nil {
		add("", text)
	}
	return flat
}

func (f floor) breaches(w *receipt.Workload) (reasons []string) {
	matched := false
	for _, r := range w.Results {
		if !receipt.Match(f.Case, r.Case) {
			continue
		}
		if matched = true; r.Timing == nil || r.Timing.Unit != f.Unit {
			return append(reasons, fmt.Sprintf("%s %s has a floor, but does not measure %s", w.Name, r.Case, f.Unit))
		} else if r.Timing.Rate < f.Rate {
			reasons = append(reasons, fmt.Sprintf("%s %s: %s %s is below the floor of %s", w.Name, r.Case, figure.Of(r.Timing.Rate), f.Unit, figure.Of(f.Rate)))
		}
	}
	if !matched {
		return []string{fmt.Sprintf("%s has no case %q for the floor", w.Name, f.Case)}
	}
	return reasons
}
