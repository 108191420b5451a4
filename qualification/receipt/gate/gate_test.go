package gate

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/qualification/receipt/internal/sample"
	"github.com/ingot/ingot/tensor/driver"
)

var key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

// policyText pins roofline by its hash, and leaves operations to Options.Expect.
func policyText(t testing.TB) string {
	return fmt.Sprintf(`version = 1
[keys]
lab = %q
[hashes]
roofline = [%q]
[[target]]
label = "lab"
os = "linux"
backend = "cuda"
workloads = ["operations", "roofline"]
signers = ["lab"]
[[target.floor]]
workload = "roofline"
case = "matmul"
rate = 400
unit = "GFLOP/s"
`, receipt.KeyText(key.Public().(ed25519.PublicKey)), sample.Receipt(t).Workloads[1].Hash)
}

func decide(t *testing.T, policy string, receipts ...*receipt.Receipt) (pass bool, text string, err error) {
	p, err := ReadPolicy(strings.NewReader(policy))
	if err != nil {
		return false, "", err
	}
	var files []receipt.File
	for _, r := range receipts {
		files = append(files, receipt.File{Name: r.Label + ".json", Receipt: r})
	}
	d, err := p.Check(files, Options{Build: []string{sample.Commit}, Expect: func(name, _ string) *receipt.Workload {
		if name != "operations" {
			return nil
		}
		return &sample.Receipt(t).Workloads[0]
	}})
	if err != nil {
		return false, "", err
	}
	var out strings.Builder
	err = d.WriteText(&out)
	return d.Pass, out.String(), err
}

func signed(t *testing.T, changes ...func(*receipt.Receipt)) *receipt.Receipt {
	r := sample.Receipt(t, changes...)
	if err := r.Sign(key); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEachNearMissIsExplained(t *testing.T) {
	policy := policyText(t)
	for want, change := range map[string]func(*receipt.Receipt){
		`its backend is "cpu"`:               func(r *receipt.Receipt) { r.Device.Backend = "cpu" },
		`its label is "desk"`:                func(r *receipt.Receipt) { r.Label = "desk" },
		`its OS is "windows"`:                func(r *receipt.Receipt) { r.OS = "windows" },
		"is emulated, and hardware":          func(r *receipt.Receipt) { r.Device.Kind = driver.Emulated },
		"stale: it is for commit ffff":       func(r *receipt.Receipt) { r.Source.Commit = strings.Repeat("f", 40) },
		"unbound":                            func(r *receipt.Receipt) { r.Source.Bound = false },
		"filtered":                           func(r *receipt.Receipt) { r.Filter = "*" },
		"failed: operations: Exp":            func(r *receipt.Receipt) { r.Workloads[0].Results[0].Copies = 1 },
		"it ran with INGOT_SYNC=1":           func(r *receipt.Receipt) { r.Switches = map[string]string{"INGOT_SYNC": "1"} },
		"it did not run roofline":            func(r *receipt.Receipt) { r.Workloads = r.Workloads[:1] },
		"budget.fallbacks is 9, and not 0":   func(r *receipt.Receipt) { r.Workloads[0].Rules.Budget.Fallbacks = 9 },
		"lacks 1 of 2 cases, such as Add":    func(r *receipt.Receipt) { r.Workloads[0].Results = r.Workloads[0].Results[:1] },
		"roofline is not the required one":   func(r *receipt.Receipt) { r.Workloads[1].Rules.Tolerance.Abs = 1 },
		"399 GFLOP/s is below the floor":     func(r *receipt.Receipt) { r.Workloads[1].Results[1].Timing.Rate = 399 },
		"does not measure GFLOP/s":           func(r *receipt.Receipt) { r.Workloads[1].Results[1].Timing = nil },
		`has no case "matmul"`:               func(r *receipt.Receipt) { r.Workloads[1].Results[1].Case = "other" },
		"no receipt has its backend or":      func(r *receipt.Receipt) { r.Label, r.Device.Backend = "", "cpu" },
		`\x1b[2J\x00\u202e\uffff\r\nPASS fo`: sample.Poison,
	} {
		r := signed(t, change)
		pass, text, err := decide(t, policy, r)
		if err != nil || pass || !strings.Contains(text, want) || strings.ContainsAny(text, sample.Unsafe) || strings.Contains(text, "\nPASS") {
			t.Errorf("want %q, got %t, %v:\n%s", want, pass, err, text)
		}
		if pass, text, err := decide(t, policy, r, signed(t)); !pass {
			t.Errorf("beside a right one, %v:\n%s", err, text)
		}
	}
	for want, policy := range map[string]string{
		"unsigned":         policy,
		"full is required": strings.Replace(policy, `signers =`, "depth = 'full'\nsigners =", 1),
	} {
		if pass, text, _ := decide(t, policy, sample.Receipt(t)); pass || !strings.Contains(text, want) {
			t.Errorf("want %q, got:\n%s", want, text)
		}
	}
	if pass, text, _ := decide(t, policy+"[[target]]\nbackend = 'metal'\nworkloads = ['operations']", signed(t)); pass || !strings.Contains(text, "1 of 2 targets") {
		t.Errorf("with a second target:\n%s", text)
	}
}

func TestAFaultyPolicyIsAnErrorAndNeverAPass(t *testing.T) {
	policy := policyText(t)
	swap := func(old, replacement string) string { return strings.Replace(policy, old, replacement, 1) }
	for want, text := range map[string]string{
		"there is no version":            "",
		"there is no [[target]]":         "version = 1",
		"the file is version 2":          swap("= 1", "= 2"),
		`target 1: there is no key "sig`: swap("signers", "signer"),
		`there is no key "OS"`:           swap("os =", "OS ="),
		`floor 1: there is no key "os"`:  policy + `os = "linux"`,
		"target 1: label is empty":       swap(`label = "lab"`, `label = ""`),
		"target 1: signers is empty":     swap(`["lab"]`, `[]`),
		"signers must be a list":         swap(`["lab"]`, `"lab"`),
		"[keys] does nothing alone":      swap(`signers = ["lab"]`, ""),
		`"desk" is not in [keys]`:        swap(`["lab"]`, `["desk"]`),
		"not an ed25519 public key":      swap(`lab = "M`, `lab = "`),
		"there is no backend":            swap(`backend = "cuda"`, ""),
		"a floor needs the rung":         swap(`os = "linux"`, `rung = "software"`),
		`"gpu" is not a rung`:            swap(`os = "linux"`, `rung = "gpu"`),
		"a finite rate":                  swap("rate = 400", "rate = nan"),
		"no target requires that":        swap("roofline = ", "rooflin = "),
		`not know the workload "opera"`:  swap(`"operations"`, `"opera"`),
		"over 1 MiB":                     policy + strings.Repeat("\n", 1<<20),
		"limit of 4096 keys":             policy + strings.Repeat("a.", 5000) + "a = 1",
		"line 1 is not valid TOML":       "{}",
	} {
		if _, _, err := decide(t, text, signed(t)); !errors.Is(err, ErrPolicy) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if pass, _, err := decide(t, "\ufeff"+strings.ReplaceAll(policy, "\n", "\r\n"), signed(t)); !pass {
		t.Errorf("as saved on Windows: %v", err)
	}
}

func FuzzAPolicyPassesNoBuildWithoutAPassingReceipt(f *testing.F) {
	f.Add(policyText(f))
	f.Add("version = 1\ntarget = [{backend = 'cuda', workloads = ['operations'], rung = 'emulated'}]")
	f.Add("version = 1\ntarget = [1979-05-27]")
	f.Add("version = 1\ntarget = [{}]\n[keys.a]")
	failing := sample.Receipt(f, func(r *receipt.Receipt) { r.Workloads[0].Results[0].Copies, r.Workloads[1].Results[0].Copies = 1, 1 })
	f.Fuzz(func(t *testing.T, text string) {
		if pass, _, err := decide(t, text, failing); pass || err != nil && !errors.Is(err, ErrPolicy) {
			t.Fatalf("got %t and %v", pass, err)
		}
		p, err := ReadPolicy(strings.NewReader(text))
		if err == nil && text[0] < 0x80 {
			if marked, err := ReadPolicy(strings.NewReader("\ufeff" + text)); !reflect.DeepEqual(marked, p) {
				t.Errorf("with a byte-order mark it is %+v and %v, and without %+v", marked, err, p)
			}
		}
	})
}
