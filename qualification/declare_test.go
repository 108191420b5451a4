package qualification_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/contract"
	"github.com/ingot/ingot/qualification/internal/concurrency"
	"github.com/ingot/ingot/qualification/internal/roofline"
	"github.com/ingot/ingot/qualification/internal/soak"
	"github.com/ingot/ingot/qualification/internal/testdevice"
	"github.com/ingot/ingot/qualification/internal/transfer"
	"github.com/ingot/ingot/qualification/receipt"
)

const mine = "version = 1\nname = 'mine'\nsuite = 'soak'\n"

func TestAFaultyDeclarationIsToldWhatBelongs(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "begin the file with version = 1",
		"version = 2\nnovelty = true":       "version 2, and this program reads 1",
		"version = 1":                       `name is ""`,
		"version = 1\nname = 'x'":           `no suite "x"; set suite to one of soak, contract`,
		"<!DOCTYPE html>":                   "an HTML web page",
		mine + "sed = 3":                    `line 4: "sed = 3": there is no key sed; the keys there are version, name, suite, seed`,
		mine + "[budget]\ncopys = 1":        "there is no key budget.copys; the keys there are fallbacks, copies",
		mine + "[budget]\nCopies = 1":       "no key Copies; write it as copies",
		mine + "parameters.Rounds = 500":    "no key parameters.Rounds; write it as rounds",
		mine + "seed = '3'":                 "a TOML string stands where a whole number belongs",
		mine + "seed = -1":                  "line 4",
		mine + "seed = 1\nseed = 2":         "line 5",
		mine + "required = 'steady'":        "a list such as",
		mine + "required = ['[']":           "not a pattern",
		mine + "tolerance.share = 2":        "from 0 to 1",
		mine + "tolerance.share = 0":        "use more than 0",
		mine + "tolerance.abs = 0.1":        "would do nothing",
		mine + "limits.case_seconds = nan":  "limits.case_seconds is NaN",
		mine + "budget.leaked_bytes = -1":   "budget.leaked_bytes is -1",
		mine + "parameters.round = 500":     `unknown field "round"`,
		mine + "parameters.rounds = 'many'": "where a plain whole number belongs",
		mine + "parameters.rounds = 0":      "at least 100",
		mine + "[[floor]]\ncase = 'steady'": "floor 1 needs",
		mine + "floor = [{case = 'steady', rate = 1, unit = 'GB/s', backend = 'nvidia'}]": `"nvidia" is not a backend`,
		"version = 1\nname = 'contract'\nparameters.rounds = 1":                           "takes none",
	} {
		if _, err := qualification.Parse(text, soak.Workload(), contract.Workload()); !errors.Is(err, qualification.ErrWorkload) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestADeclarationInheritsWhatItLeavesOutHoweverItWasSaved(t *testing.T) {
	text := mine + "seed = 7\n[budget]\nleaked_bytes = 64\n"
	suite, want := soak.Workload(), soak.Workload().Rules
	want.Seed, want.Required, want.Budget.LeakedBytes = 7, nil, new(int64(64))
	utf16 := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16} {
		if w, err := qualification.Parse(saved, suite); err != nil || w.Name != "mine" || !reflect.DeepEqual(w.Rules, want) {
			t.Errorf("%q: got %+v and %v, want %+v", saved, w.Rules, err, want)
		}
	}
	if *suite.Rules.Budget.LeakedBytes != 0 {
		t.Error("the suite's own budget changed")
	}
}

func TestADeclarationOfCountlessKeysIsRefusedBeforeItIsDecoded(t *testing.T) {
	const n = 20_000
	var unknown strings.Builder
	for i := range n {
		fmt.Fprintf(&unknown, "k%d = 1\n", i)
	}
	deep := strings.Repeat(".a", n) + " = 1"
	for _, rest := range []string{unknown.String(), "parameters" + deep, `a = {b = """ " """, c` + deep + `, d = "x"}`, "a = " + strings.Repeat("[", n)} {
		var err error
		took := testenv.Allocated(func() { _, err = qualification.Parse(mine + rest) })
		if !errors.Is(err, qualification.ErrWorkload) || !strings.Contains(err.Error(), "limit of 4096 keys") || took > 4<<20 {
			t.Errorf("%.30q took %d bytes, and gave %.200v", rest, took, err)
		}
	}
	if _, err := qualification.Parse(mine+"# "+deep+"\nrequired = ['"+deep+"']", soak.Workload()); err != nil {
		t.Errorf("with dots in a comment and a string: %v", err)
	}
}

func FuzzADeclarationsRulesAreThoseThatItsReceiptWouldHave(f *testing.F) {
	for _, rest := range []string{
		"", "seed = 7\r\n[budget]\r\nleaked_bytes = 64", "cases = ['st*']\ntolerance.share = 0.5\nlimits = {case_seconds = 1e3}", "parameters.rounds = 500",
		"[[floor]]\ncase = 'steady'\nrate = 1\nunit = 'GB/s'\nbackend = 'cuda'", "budget = 1979-05-27", "parameters.a.b = [[{c = inf}]]",
	} {
		f.Add(mine + rest)
	}
	suite := soak.Workload()
	f.Fuzz(func(t *testing.T, text string) {
		w, err := qualification.Parse(text, suite)
		if !reflect.DeepEqual(suite.Rules, soak.Workload().Rules) {
			t.Fatalf("the suite's own rules became %+v", suite.Rules)
		}
		if err != nil {
			if !errors.Is(err, qualification.ErrWorkload) {
				t.Error(err)
			}
			return
		}
		var back receipt.Rules
		written, err := json.Marshal(w.Rules)
		err = errors.Join(err, json.Unmarshal(written, &back))
		if again, _ := json.Marshal(back); err != nil || string(again) != string(written) || back.Suite != "soak" || back.Tolerance.Share <= 0 || back.Tolerance.Share > 1 {
			t.Errorf("the rules %s came back as %s and %v", written, again, err)
		}
	})
}

func TestDevicesPassTheWorkloadsOfTheRuntime(t *testing.T) {
	small := "version = 1\nname = 'roofline'\nparameters.cpu = {streamed = 512, multiplied = 128}"
	workloads := []qualification.Workload{transfer.Workload(), soak.Workload(), concurrency.Workload(), qualification.MustParse(small, roofline.Workload())}
	for _, target := range testdevice.All() {
		t.Run(target.Name, func(t *testing.T) {
			device := target.Open(t)
			for _, w := range workloads {
				t.Run(w.Name, func(t *testing.T) { testdevice.Pass(t, device, w, testdevice.Options(t, "")) })
			}
		})
	}
}
