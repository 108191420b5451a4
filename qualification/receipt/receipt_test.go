package receipt

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ingot/ingot/tensor/driver"
)

var update = flag.Bool("update", false, "write schema.json from the Go types")

func TestTheSchemaIsThatOfTheTypes(t *testing.T) {
	oneOf := func(values ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: values} }
	schema, err := jsonschema.For[Receipt](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[Status]():      oneOf(Pass, Fail, Skip, Unsupported),
		reflect.TypeFor[Cause]():       oneOf(Wrong, Error, Unchecked, Fallback, Copy, Leak, Memory, Slow, Hang, Crash),
		reflect.TypeFor[Binding]():     oneOf(Linked, Files, Commit, Module),
		reflect.TypeFor[driver.Kind](): oneOf(driver.Hardware, driver.Software, driver.Emulated, Unopened),
	}})
	if err != nil {
		t.Fatal(err)
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "ingot receipt"
	schema.Description = "What one binary did on one device. The Go package qualification/receipt documents each field."
	schema.Properties["format"].Const, schema.Properties["version"].Const = new(any(formatName)), new(any(formatVersion))
	schema.Properties["digest"].Pattern = "^sha256:[0-9a-f]{64}$"
	text, err := json.MarshalIndent(schema, "", "\t")
	if text = append(text, '\n'); err == nil && *update {
		err = os.WriteFile("schema.json", text, 0o666)
	} else if string(text) != strings.ReplaceAll(Schema, "\r\n", "\n") {
		t.Error("schema.json is stale; run this test with -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func passing(t testing.TB) *Receipt {
	r := &Receipt{
		Device: Device{ID: "cuda:0", Backend: "cuda", Info: driver.Info{Name: "<b>\"{[,\\ \xff", Kind: driver.Hardware}},
		Workloads: []Workload{{
			Name: "w", Planned: 2, Micros: []int64{5, 6}, CompileMicros: []int64{0, 0},
			Rules: Rules{Required: []string{"b"}, Budget: Budget{LeakedBytes: new(int64)}, Floors: []Floor{{"b", "cuda", 10, "GB/s"}}},
			Results: []Result{
				{Case: "a/f32", Status: Pass, Measurements: Measurements{Rel: 1e-6, MaxError: 1e-7, Used: 0.5}},
				{Case: "b/f32", Status: Pass, Timing: &Timing{Rate: 11, Unit: "GB/s"}},
			},
		}},
	}
	if err := r.Seal(); err != nil || r.Status != Pass {
		t.Fatal(err, r.Err())
	}
	return r
}

func TestTheVerdictTrustsMeasurementsAndNotStatuses(t *testing.T) {
	for want, change := range map[string]func(*Workload){
		"took 1.5 of its tolerance":    func(w *Workload) { w.Results[0].Used = 1.5 },
		"the workload allows 0.25":     func(w *Workload) { w.Rules.Tolerance.Share = 0.25 },
		"must be exact":                func(w *Workload) { w.Results[1].MaxError = 1 },
		"3 host fallbacks":             func(w *Workload) { w.Results[0].Fallbacks, w.Results[0].Excused = 3, 2 },
		"1 layout copies":              func(w *Workload) { w.Results[0].Copies = 1 },
		"8 bytes were never released":  func(w *Workload) { w.Results[0].Leaked = 8 },
		"9 GB/s is below the floor":    func(w *Workload) { w.Results[1].Timing.Rate = 9 },
		"the case measures GFLOP/s":    func(w *Workload) { w.Results[1].Timing.Unit = "GFLOP/s" },
		"measures no speed":            func(w *Workload) { w.Results[1].Timing = nil },
		"results for 1 of 2 cases":     func(w *Workload) { w.Results = w.Results[1:] },
		`required case "b" is missing`: func(w *Workload) { w.Results[1].Case = "bb" },
		"a/f32: unsupported":           func(w *Workload) { w.Results[0].Status = Unsupported },
	} {
		r := passing(t)
		change(&r.Workloads[0])
		if status, _ := r.Verdict(); status != Fail || !strings.Contains(r.Err().Error(), want) {
			t.Errorf("got %s and %v, want %q", status, r.Err(), want)
		}
	}
}

func TestAFloorBindsOnlyHardwareOfItsBackend(t *testing.T) {
	for _, device := range []Device{{Backend: "rocm", Info: driver.Info{Kind: driver.Hardware}}, {Backend: "cuda", Info: driver.Info{Kind: driver.Emulated}}} {
		r := passing(t)
		if r.Device, r.Workloads[0].Results[1].Timing.Rate = device, 1; r.Err() != nil {
			t.Error(r.Err())
		}
	}
}

func TestTheReaderSaysWhatHappenedToAFile(t *testing.T) {
	write := func(r *Receipt) string {
		text, err := r.JSON()
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	text, signed, forged := write(passing(t)), passing(t), passing(t)
	signed.Signatures = []Signature{{"ed25519", "a", "b"}}
	forged.Workloads[0].Results[0].Copies = 1
	forged.Digest, _ = forged.digest()
	vast := passing(t)
	vast.Device.Capabilities.MaxAllocation = math.MaxInt64 // No float holds it.
	vast.Seal()
	var tree map[string]any
	json.Unmarshal([]byte(text), &tree)
	tree["novelty"] = true
	later := redigested(tree)
	swap := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	if !strings.Contains(text, "\n\t\t\t\t"+`{"case":"a/f32","status":"pass","rel":0.000001,"max_error":1e-7,"used":0.5},`+"\n") {
		t.Errorf("a case is not on a line of its own:\n%s", text)
	}
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"as written":         {text, nil},
		"saved on Windows":   {"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), nil},
		"whole as floats":    {strings.NewReplacer(`"version": 1`, `"version": 1.0`, `"planned": 2`, `"planned": 2e0`).Replace(text), nil},
		"no bound on memory": {write(vast), nil},
		"signed":             {write(signed), nil},
		"empty":              {"", ErrTruncated},
		"cut":                {text[:len(text)/2], ErrTruncated},
		"a number":           {swap(`"rate":11`, `"rate":12`), ErrEdited},
		"a new field":        {swap(`"os"`, `"note": "x", "os"`), ErrEdited},
		"a repeated field":   {swap(`"status"`, `"status": "fail", "status"`), ErrEdited},
		"another case":       {swap(`"status"`, `"Status"`), ErrEdited},
		"a lost comma":       {swap(`,`, ``), ErrEdited},
		"more after it":      {text + "{}", ErrEdited},
		"a new digest":       {write(forged), ErrEdited},
		"newer":              {swap(`"version": 1`, `"version": 2`), ErrVersion},
		"a later field":      {string(later), ErrVersion},
		"other JSON":         {`{"version": 1}`, ErrNotReceipt},
		"a page":             {"<html>", ErrNotReceipt},
		"bottomless":         {`{"format":"` + formatName + `","a":` + strings.Repeat("[", 10_001), ErrEdited},
	} {
		if _, err := Read(strings.NewReader(c.text)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func redigested(tree map[string]any) []byte {
	f, _ := formOf(tree)
	tree["digest"], _ = f.digest("", 0, nil)
	f, _ = formOf(tree)
	return f.text
}

// With redigest the fuzzer plays someone who edits a receipt and knows how the digest is made.
func FuzzAReceiptThatIsReadStatesItsVerdictAndIsWrittenBackTheSame(f *testing.F) {
	failing := passing(f)
	failing.Workloads[0].Results[0].Copies = 1
	failing.Seal()
	for _, r := range []*Receipt{passing(f), failing} {
		text, _ := r.JSON()
		f.Add(text, false)
		f.Add([]byte(strings.Replace(string(text), `"rate":11`, `"rate":12`, 1)), true)
		f.Add([]byte(strings.Replace(string(text), `"rate":11`, `"rate":9`, 1)), true)
	}
	f.Fuzz(func(t *testing.T, text []byte, redigest bool) {
		var tree map[string]any
		if redigest && json.Unmarshal(text, &tree) == nil && tree != nil {
			text = redigested(tree)
		}
		r, err := Read(strings.NewReader(string(text)))
		if err != nil {
			if !errors.Is(err, ErrNotReceipt) && !errors.Is(err, ErrVersion) && !errors.Is(err, ErrTruncated) && !errors.Is(err, ErrEdited) {
				t.Errorf("the error %v is of no kind", err)
			}
			return
		}
		if failed := errors.Is(r.Verify(Requirements{}), ErrFailed); failed == (r.Status == Pass) {
			t.Errorf("its status is %s, and its verdict %v", r.Status, r.Err())
		}
		written, err := r.JSON()
		if err := errors.Join(err, WriteText(io.Discard, r)); err != nil {
			t.Fatal(err)
		}
		if again, err := Read(strings.NewReader(string(written))); err != nil || again.Digest != r.Digest {
			t.Errorf("it came back as %+v and %v", again, err)
		}
	})
}

// The cases are those of RFC 8785, sections 3.2.2 and 3.2.3.
func TestTheDigestIsOfCanonicalJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"numbers": [333333333.33333329, 1E30, 4.50, 2e-3, 0.000000000000000000000000001], "literals": [null, true, false]}`: `{"literals":[null,true,false],"numbers":[333333333.3333333,1e+30,4.5,0.002,1e-27]}`,

		`"\u20ac$\u000F\u000aA'\u0042\u0022\u005c\\\"\/"`:                             `"€$\u000f\nA'B\"\\\\\"/"`,
		`{"\u20ac":5,"\r":1,"\ufb33":7,"1":2,"\ud83d\ude00":6,"\u0080":3,"\u00f6":4}`: "{\"\\r\":1,\"1\":2,\"\u0080\":3,\"\u00f6\":4,\"\u20ac\":5,\"\U0001f600\":6,\"\ufb33\":7}",
		`[-0, 1e-7, "<\u2028>"]`: "[0,1e-7,\"<\u2028>\"]",
	} {
		if got, err := canonical([]byte(text), nil); err != nil || string(got.text) != want {
			t.Errorf("got %s with %v, want %s", got.text, err, want)
		}
	}
}
