package qualification

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ingot/ingot/qualification/internal/tomlfile"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
)

// ErrWorkload is wrapped by the error for a workload that is not well formed.
var ErrWorkload = errors.New("invalid workload")

const declarationVersion = 1

type declaration struct {
	Version int    `toml:"version"`
	Name    string `toml:"name"`
	receipt.Rules
}

// Parse returns the workload that a TOML text declares:
//
//	version = 1
//	name = "fast-enough"
//	suite = "roofline"
//	cases = ["matmul/f32"]
//
//	[[floor]]
//	case = "matmul/f32"
//	backend = "cuda"
//	rate = 10_000
//	unit = "GFLOP/s"
//
// Its cases are those of the suite, which is one of the given workloads; without
// that key it is the one with the same name. The other keys are the fields of
// [receipt.Rules], and an unknown one is an error. A seed, tolerance, budget,
// limit or parameter that is left out is the suite's.
func Parse(text string, suites ...Workload) (Workload, error) {
	w, err := parse([]byte(text), suites)
	if err != nil {
		return Workload{}, fmt.Errorf("%w: %w", ErrWorkload, err)
	}
	return w, nil
}

// MustParse is [Parse] for an embedded file. It panics on an error.
func MustParse(text string, suites ...Workload) Workload {
	w, err := Parse(text, suites...)
	if err != nil {
		panic(err)
	}
	return w
}

// ParseFile is [Parse] for a file, whose name its errors give.
func ParseFile(path string, suites ...Workload) (Workload, error) {
	f, err := os.Open(path)
	if err != nil {
		return Workload{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, tomlfile.MaxBytes+1))
	if err != nil {
		return Workload{}, err
	}
	w, err := Parse(string(text), suites...)
	if err != nil {
		return Workload{}, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

func parse(text []byte, suites []Workload) (Workload, error) {
	text, err := tomlfile.Text(text)
	if err != nil {
		return Workload{}, err
	}
	var header struct {
		Version     int
		Name, Suite string
	}
	switch err := toml.Unmarshal(text, &header); {
	case err != nil:
		return Workload{}, explain(text, err)
	case header.Version == 0:
		return Workload{}, fmt.Errorf("there is no version; begin the file with version = %d", declarationVersion)
	case header.Version != declarationVersion:
		return Workload{}, fmt.Errorf("the file is version %d, and this program reads %d", header.Version, declarationVersion)
	case !regexp.MustCompile(`^[\w][\w.-]*$`).MatchString(header.Name):
		return Workload{}, fmt.Errorf("name is %q; give one of ASCII letters, digits, dots and hyphens, above the first [table]", header.Name)
	}
	var names []string
	for _, suite := range suites {
		if suite.Name == cmp.Or(header.Suite, header.Name) {
			return suite.declare(text)
		}
		names = append(names, suite.Name)
	}
	return Workload{}, fmt.Errorf("there is no suite %q; set suite to one of %s", cmp.Or(header.Suite, header.Name), strings.Join(names, ", "))
}

// declare returns w under the rules in text.
func (w Workload) declare(text []byte) (Workload, error) {
	base := w.Rules
	d := declaration{Rules: receipt.Rules{Seed: base.Seed, Tolerance: base.Tolerance, Budget: base.Budget, Limits: base.Limits}}
	d.Budget.LeakedBytes, d.Budget.PeakBytes = nil, nil // The decoder would write through them.
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&d); err != nil {
		return Workload{}, explain(text, err)
	}
	var tree map[string]any
	toml.Unmarshal(text, &tree) // It has just been decoded.
	delete(tree, "parameters")
	if key := capitalised(tree); key != "" {
		return Workload{}, fmt.Errorf("there is no key %s; write it as %s", key, strings.ToLower(key))
	}
	for key := range d.Parameters {
		for known := range base.Parameters { // Both would be kept, and the suite's might win.
			if key != known && strings.EqualFold(key, known) {
				return Workload{}, fmt.Errorf("there is no key parameters.%s; write it as %s", key, known)
			}
		}
	}
	d.Budget.LeakedBytes, d.Budget.PeakBytes = cmp.Or(d.Budget.LeakedBytes, base.Budget.LeakedBytes), cmp.Or(d.Budget.PeakBytes, base.Budget.PeakBytes)
	if w.declared && base.Tolerance.Abs+base.Tolerance.Rel == 0 && d.Tolerance.Abs+d.Tolerance.Rel != 0 {
		return Workload{}, fmt.Errorf("tolerance: each case of %s has its own, so abs and rel would do nothing; tighten them with share", w.Name)
	}
	if d.Tolerance.Share == 0 && base.Tolerance.Share != 0 {
		return Workload{}, errors.New("tolerance.share is 0; use more than 0, up to 1")
	}

	// By way of JSON, the parameters are just as a child or the reader of a receipt gets them.
	merged := map[string]any{}
	maps.Copy(merged, base.Parameters)
	maps.Copy(merged, d.Parameters)
	if d.Parameters = nil; len(merged) > 0 {
		encoded, err := json.Marshal(merged)
		if err != nil || json.Unmarshal(encoded, &d.Parameters) != nil {
			return Workload{}, errors.New("parameters: a number is not finite")
		}
	}
	d.Suite = w.suite()
	w.Name, w.Rules, w.declared = d.Name, d.Rules, true
	if err := checkRules(w.Rules); err != nil {
		return Workload{}, err
	}
	if len(merged) > 0 {
		if _, err := w.list(Covering, ""); err != nil {
			return Workload{}, err
		}
	}
	return w, nil
}

// capitalised returns a key with a capital in it, if there is one. The decoder
// takes that for the real key, so one of the two could silently replace the other.
func capitalised(value any) (found string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			found = cmp.Or(found, capitalised(element))
		}
	case map[string]any:
		for key, member := range value {
			if key != strings.ToLower(key) {
				return key
			}
			found = cmp.Or(found, capitalised(member))
		}
	}
	return found
}

func checkRules(r receipt.Rules) error {
	for _, n := range []struct {
		key         string
		value, most float64
	}{
		{"tolerance.abs", r.Tolerance.Abs, 1e30},
		{"tolerance.rel", r.Tolerance.Rel, 1},
		{"tolerance.share", r.Tolerance.Share, 1},
		{"budget.leaked_bytes", float64(*cmp.Or(r.Budget.LeakedBytes, new(int64))), 1e15},
		{"budget.peak_bytes", float64(*cmp.Or(r.Budget.PeakBytes, new(int64))), 1e15},
		{"limits.case_seconds", r.Limits.CaseSeconds, 1e6},
		{"limits.memory_mib", float64(r.Limits.MemoryMiB), 1e9},
	} {
		if !(n.value >= 0 && n.value <= n.most) {
			return fmt.Errorf("%s is %g; use a number from 0 to %g", n.key, n.value, n.most)
		}
	}
	patterns := slices.Concat(r.Cases, r.Required)
	for i, floor := range r.Floors {
		if floor.Case == "" || floor.Unit == "" || !(floor.Rate > 0) || math.IsInf(floor.Rate, 0) {
			return fmt.Errorf("floor %d needs a case, a rate above 0 and a unit", i+1)
		}
		// A floor for a misspelt backend would never apply.
		if d, err := tensor.ParseDevice(floor.Backend); floor.Backend != "" && (err != nil || d.Backend() != floor.Backend) {
			return fmt.Errorf("floor %d: %q is not a backend; use one such as cpu, cuda, metal, rocm or vulkan, or leave it out", i+1, floor.Backend)
		}
		patterns = append(patterns, floor.Case)
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is not a pattern; use one such as Matmul or */f16", pattern)
		}
	}
	return nil
}

// explain restates the decoder's error with its line, and the keys or the kind of value that belong there.
func explain(text []byte, err error) error {
	e, located := errors.AsType[*toml.DecodeError](err)
	if !located {
		return err
	}
	row, _ := e.Position()
	lines := strings.Split(string(text), "\n")
	where := fmt.Sprintf("line %d: %.80q", row, strings.TrimSpace(lines[min(max(row, 1), len(lines))-1]))
	if _, unknown := errors.AsType[*toml.StrictMissingError](err); unknown {
		return fmt.Errorf("%s: there is no key %.80s; the keys there are %s", where, strings.Join(e.Key(), "."), strings.Join(keysBeside(e.Key()), ", "))
	}
	message := strings.TrimPrefix(e.Error(), "toml: ")
	if m := regexp.MustCompile(`^cannot decode TOML (.+?) into .* of type (\S+)$`).FindStringSubmatch(message); m != nil {
		kinds := map[string]string{"string": "text in quotes", "float64": "a number", "[]string": `a list such as ["a", "b"]`}
		if strings.Contains(m[2], "int") {
			kinds[m[2]] = "a whole number"
		}
		message = fmt.Sprintf("a TOML %s stands where %s belongs", m[1], cmp.Or(kinds[m[2]], "a table"))
	}
	return fmt.Errorf("%s: %s", where, message)
}

// keysBeside returns the keys of the innermost table on a key's path that exists.
func keysBeside(key []string) (keys []string) {
	table := reflect.TypeFor[declaration]()
	for _, name := range key {
		for _, field := range reflect.VisibleFields(table) {
			if field.Type.Kind() == reflect.Slice {
				field.Type = field.Type.Elem()
			}
			if field.Tag.Get("toml") == name && field.Type.Kind() == reflect.Struct {
				table = field.Type
			}
		}
	}
	for _, field := range reflect.VisibleFields(table) {
		if !field.Anonymous {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	return keys
}
