package main

import (
	"os"
	"strings"
	"testing"

	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/tensor"
)

func TestARealReceiptGoesFromSigningToRelease(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(command string, status int, want string) {
		t.Helper()
		if got, stdout, stderr := ingot(t, strings.Fields("receipt "+command)...); got != status || !strings.Contains(stdout+stderr, want) {
			t.Errorf("%s: status %d, want %d and %q:\n%s%s", command, got, status, want, stdout, stderr)
		}
	}
	qualify := func(name string, w qualification.Workload, o qualification.Options) (build string) {
		o.InProcess = true
		r, err := qualification.Run(t.Context(), tensor.CPU, []qualification.Workload{w}, o)
		if err == nil {
			r.Switches = o.Switches // Whatever else the tests run under.
			err = r.Seal()
		}
		if err != nil || r.Save("receipts/"+name) != nil {
			t.Fatal(name, err)
		}
		return r.Source.Digest
	}
	write("go.mod", "module host\n")
	os.Mkdir("receipts", 0o777)
	expect("report receipts", 1, "no intact receipt")
	expect("keygen receipts/lab", 0, "MCowBQYDK2VwAyEA")

	whole, bound := contract.Workload(), qualification.Options{Source: os.DirFS(".")}
	expected, err := whole.Expect(qualification.Covering)
	if err != nil {
		t.Fatal(err)
	}
	weak, first := whole, expected.Results[0].Case
	weak.Rules.Cases, weak.Rules.Required = []string{first}, nil
	qualify("weak.json", weak, bound)
	qualify("unbound.json", weak, qualification.Options{})
	qualify("filtered.json", whole, qualification.Options{Source: bound.Source, Case: first})
	qualify("masked.json", weak, qualification.Options{Source: bound.Source, Switches: map[string]string{"INGOT_CPU_VECTOR": "portable"}})
	write("receipts/cpu.toml", "version = 1\n[[target]]\nbackend = 'cpu'\nworkloads = ['contract']")
	write("receipts/gpu.toml", "version = 1\n[[target]]\nbackend = 'cuda'\nworkloads = ['contract']")
	gate := "gate receipts --build " + qualify("cpu.json", whole, bound) + " --policy receipts/"
	text, _ := os.ReadFile("receipts/cpu.json")
	write("receipts/cut.json", string(text[:len(text)/2]))
	write("receipts/edited.json", strings.Replace(string(text), `"covering"`, `"full"`, 1))

	expect("verify --require hardware receipts/cpu.json", 0, "describes this checkout")
	for _, name := range []string{"unbound", "filtered", "masked", "edited"} {
		expect("verify receipts/"+name+".json", 1, ".json: "+name+":")
	}
	expect("verify --allow INGOT_CPU_VECTOR receipts/masked.json", 0, "ran with INGOT_CPU_VECTOR=portable")
	expect("verify receipts/cpu.json", 0, "not run    operations, transfers")
	expect("verify receipts/cut.json", 1, "truncated:")
	expect("verify --key receipts/lab.pub receipts/cpu.json", 1, "unsigned:")
	expect("sign --key receipts/lab.key receipts/edited.json", 1, "edited:")
	expect("sign --key receipts/lab.key receipts/cpu.json", 0, "signed")
	expect("verify --key receipts/lab.pub receipts/cpu.json", 0, "by an accepted key")
	expect("diff receipts/cpu.json receipts/cpu.json", 0, "0 worse")
	expect("diff receipts/cpu.json receipts/filtered.json", 1, "did not run")
	expect(gate+"cpu.toml", 0, "PASS cpu hardware: cpu.json")
	expect(gate+"gpu.toml", 1, "0 of 1 targets")
	expect("report --format junit receipts", 0, "<testsuites")
	for _, wrong := range []string{"", "frobnicate", "verify", "verify a b", "verify --require gpu a", "verify --require= a", "verify --build= a",
		"sign a", "diff a", "gate receipts", gate + "lab.pub", "report --format pdf receipts", "report --out receipts/cpu.json receipts"} {
		expect(wrong, 2, "--help")
	}
	write("main.go", "package main\n")
	expect("verify receipts/cpu.json", 1, "stale:")
	os.Remove("receipts/cpu.json")
	expect(gate+"cpu.toml", 1, "weak.json does not count:\n        its contract is not the required one: cases is")
}
