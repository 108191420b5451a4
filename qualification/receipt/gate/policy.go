// Package gate decides whether a build may be released: whether each target
// that a policy requires has a passing receipt. It needs no device, no checkout
// and no Go toolchain.
package gate

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ingot/ingot/internal/plaintext"
	"github.com/ingot/ingot/qualification/internal/tomlfile"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor/driver"
)

// ErrPolicy is wrapped by the error for a policy that is not well formed, or cannot be enforced.
var ErrPolicy = errors.New("invalid policy")

const version = 1

// A Policy lists the targets that a release needs.
type Policy struct{ file policyFile }

type policyFile struct {
	Version int                 `toml:"version"`
	Keys    map[string]string   `toml:"keys"`   // Public keys by signer.
	Hashes  map[string][]string `toml:"hashes"` // The accepted forms of each workload.
	Targets []target            `toml:"target"`
}

type target struct {
	Label     string   `toml:"label"`
	OS        string   `toml:"os"`
	Arch      string   `toml:"arch"`
	Backend   string   `toml:"backend"`
	Rung      string   `toml:"rung"`
	Depth     string   `toml:"depth"`
	Workloads []string `toml:"workloads"`
	Signers   []string `toml:"signers"`
	Switches  []string `toml:"switches"` // Those that may be in force.
	Floors    []floor  `toml:"floor"`

	keys []ed25519.PublicKey
}

type floor struct {
	Workload string  `toml:"workload"`
	Case     string  `toml:"case"`
	Rate     float64 `toml:"rate"`
	Unit     string  `toml:"unit"`
}

// depths are in the order in which each has the cases of the one before.
var depths = []string{"covering", "crossed", "full"}

// ReadPolicy reads a policy in TOML:
//
//	version = 1
//
//	[[target]]
//	label = "linux-a100"
//	backend = "cuda"
//	workloads = ["operations", "roofline"]
//
// docs/receipts.md lists the keys. An unknown key, an empty value and a policy
// without targets are errors, since each would let more through than was meant.
func ReadPolicy(from io.Reader) (*Policy, error) {
	text, err := io.ReadAll(io.LimitReader(from, tomlfile.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	p := new(Policy)
	if err := p.file.parse(text); err != nil {
		return nil, fmt.Errorf("%w: %s", ErrPolicy, plaintext.Line(err.Error()))
	}
	return p, nil
}

func (f *policyFile) parse(text []byte) error {
	text, err := tomlfile.Text(text)
	if err != nil {
		return err
	}
	var tree map[string]any
	if err := toml.Unmarshal(text, &tree); err != nil {
		if e, located := errors.AsType[*toml.DecodeError](err); located {
			row, _ := e.Position()
			return fmt.Errorf("line %d is not valid TOML: %s", row, strings.TrimPrefix(e.Error(), "toml: "))
		}
		return err
	}
	if v, ok := tree["version"].(int64); !ok {
		return fmt.Errorf("there is no version number; begin the file with version = %d", version)
	} else if v != version {
		return fmt.Errorf("the file is version %d, and this program reads %d", v, version)
	}
	if err := cmp.Or(conform("", tree, reflect.TypeFor[policyFile]()), toml.Unmarshal(text, f)); err != nil {
		return err
	}
	if len(f.Targets) == 0 {
		return errors.New("there is no [[target]], so any build would pass; add one")
	}
	for name, hashes := range f.Hashes {
		for _, hash := range hashes {
			if !regexp.MustCompile(`^sha256:[0-9a-f]{64}$`).MatchString(hash) {
				return fmt.Errorf("hashes.%s: %.80q is not a hash; copy the workload's from a receipt that you trust", name, hash)
			}
		}
		if !slices.ContainsFunc(f.Targets, func(t target) bool { return slices.Contains(t.Workloads, name) }) {
			return fmt.Errorf("hashes.%s: no target requires that workload; check its spelling", name)
		}
	}
	for i := range f.Targets {
		if err := f.Targets[i].complete(f.Keys); err != nil {
			return fmt.Errorf("target %d: %w", i+1, err)
		}
	}
	if len(f.Keys) > 0 && !slices.ContainsFunc(f.Targets, func(t target) bool { return t.keys != nil }) {
		return errors.New(`[keys] does nothing alone; give each target its signers = ["name"]`)
	}
	return nil
}

// conform checks a decoded value against the type that is to hold it. Unlike
// the decoder it minds the case of keys, and refuses what is empty.
func conform(at string, value any, want reflect.Type) error {
	kind := reflect.ValueOf(value).Kind()
	switch k := want.Kind(); {
	case k == reflect.Struct && kind == reflect.Map, kind == reflect.Int64 && (k == reflect.Int || k == reflect.Float64):
	case k != kind:
		names := map[reflect.Kind]string{reflect.String: "text in quotes", reflect.Float64: "a number", reflect.Slice: `a list, written ["a", "b"] or as [[tables]]`}
		return fmt.Errorf("%s must be %s", at, cmp.Or(names[k], "a table"))
	}
	switch value := value.(type) {
	case string:
		if strings.TrimSpace(value) == "" {
			return fmt.Errorf("%s is empty; fill it in, or leave it out", at)
		}
	case []any:
		if len(value) == 0 {
			return fmt.Errorf("%s is empty; fill it in, or leave it out", at)
		}
		for i, element := range value {
			if err := conform(fmt.Sprint(at, " ", i+1), element, want.Elem()); err != nil {
				return err
			}
		}
	case map[string]any:
		if at != "" {
			at += ": "
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			member, err := memberType(want, key)
			if err != nil {
				return fmt.Errorf("%s%w", at, err)
			}
			if err := conform(at+key, value[key], member); err != nil {
				return err
			}
		}
	}
	return nil
}

func memberType(table reflect.Type, key string) (reflect.Type, error) {
	if table.Kind() == reflect.Map {
		return table.Elem(), nil
	}
	var keys []string
	for _, field := range reflect.VisibleFields(table) {
		if name := field.Tag.Get("toml"); name == "" {
			continue
		} else if keys = append(keys, name); name == key {
			return field.Type, nil
		}
	}
	return nil, fmt.Errorf("there is no key %.80q; the keys there are %s", key, strings.Join(keys, ", "))
}

// complete fills in t's defaults and keys, and checks it.
func (t *target) complete(keys map[string]string) error {
	t.Rung, t.Depth = cmp.Or(t.Rung, string(driver.Hardware)), cmp.Or(t.Depth, depths[0])
	switch {
	case t.Backend == "":
		return errors.New("there is no backend; give one such as cpu, cuda, metal, rocm or vulkan")
	case t.Workloads == nil:
		return errors.New(`there are no workloads; list them, as in workloads = ["operations"]`)
	case receipt.Rung(driver.Kind(t.Rung)) == 0:
		return fmt.Errorf("%q is not a rung; use hardware, software or emulated", t.Rung)
	case !slices.Contains(depths, t.Depth):
		return fmt.Errorf("%q is not a depth; use one of %s", t.Depth, strings.Join(depths, ", "))
	case t.Floors != nil && t.Rung != string(driver.Hardware):
		return fmt.Errorf("a floor needs the rung hardware, since %s speed means nothing", t.Rung)
	}
	for _, name := range t.Signers {
		if keys[name] == "" {
			return fmt.Errorf("the signer %q is not in [keys]", name)
		}
		key, err := receipt.ReadPublicKey(strings.NewReader(keys[name]))
		if err != nil {
			return fmt.Errorf("the key of %q: %w", name, err)
		}
		t.keys = append(t.keys, key)
	}
	for i, f := range t.Floors {
		switch _, err := path.Match(f.Case, ""); {
		case err != nil || f.Case == "" || f.Unit == "" || !(f.Rate > 0) || math.IsInf(f.Rate, 0):
			return fmt.Errorf("floor %d needs a case or pattern, a finite rate above 0 and a unit", i+1)
		case !slices.Contains(t.Workloads, f.Workload):
			return fmt.Errorf("floor %d needs a workload that is one of the target's: %s", i+1, strings.Join(t.Workloads, ", "))
		}
	}
	return nil
}

func (t *target) String() string {
	name := strings.Join(strings.Fields(strings.Join([]string{t.OS, t.Arch, t.Backend, t.Rung}, " ")), " ")
	if t.Label != "" {
		return t.Label + " (" + name + ")"
	}
	return name
}
