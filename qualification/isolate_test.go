package qualification_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/kernel/gpu"
	"github.com/ingot/ingot/kernel/hal"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/qualification/internal/kernelbudget"
	"github.com/ingot/ingot/qualification/receipt"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/tensortest"
)

// These variables hold the address of a test's listener, and give the test binary another part to play.
const lingerVariable, parentVariable = "INGOT_TEST_LINGER", "INGOT_TEST_PARENT"

func TestMain(m *testing.M) {
	if address := os.Getenv(lingerVariable); address != "" {
		linger(address)
	}
	err := errors.Join(
		driver.Register("planted", gpu.NewBackend(plantedDriver{emulator.New(emulator.Subgroup32())}, gpu.Options{CacheDir: "off"})),
		driver.Register("doomed", doomedBackend{}),
	)
	if err != nil {
		panic(err)
	}
	qualification.Main(func() []qualification.Workload { return []qualification.Workload{planted("")} })
	if address := os.Getenv(parentVariable); address != "" {
		qualification.Run(context.Background(), tensor.CPU, []qualification.Workload{planted("linger/" + address)}, qualification.Options{})
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// sabotage is what the planted driver does when it next builds a kernel.
var sabotage func() error

type (
	plantedDriver struct{ hal.Driver }
	plantedDevice struct{ hal.Device }
	doomedBackend struct{ tensortest.BareBackend }
)

func (d plantedDriver) Open(index int) (hal.Device, error) {
	opened, err := d.Driver.Open(index)
	return plantedDevice{opened}, err
}

func (d plantedDevice) Build(source *hal.Source, cached []byte) (hal.Kernel, []byte, error) {
	if f := sabotage; f != nil {
		sabotage = nil
		return nil, nil, f()
	}
	return d.Device.Build(source, cached)
}

func (doomedBackend) Open(int) (driver.Device, error) { return nil, crash() }

// crash panics where nothing can recover, as a driver's own thread does.
func crash() error {
	folder, _ := os.Getwd()
	fmt.Println("last words in", folder+string(os.PathSeparator)+"driver.so")
	go panic("the driver gave way")
	return hang()
}

func hang() error {
	fmt.Print("waiting for a fence")
	time.Sleep(time.Hour)
	return nil
}

// linger holds a connection for as long as this process lives, or the test does.
func linger(address string) {
	if connection, err := net.Dial("tcp", address); err == nil {
		io.Copy(io.Discard, connection)
	}
	os.Exit(1)
}

var leaked []*tensor.Tensor

// planted has a case for each word of its argument, whose first element names its fault.
func planted(argument string) qualification.Workload {
	return qualification.Workload{Name: "planted", Argument: argument, Generate: func(s qualification.Settings) (cases []qualification.Case, err error) {
		for _, name := range strings.Fields(s.Argument) {
			cases = append(cases, qualification.Case{Name: name, Run: func(t *trial) error {
				fault, detail, _ := strings.Cut(strings.TrimLeft(name, "0123456789"), "/")
				return t.Run(func(s *ops.Scope) error { return double(t, s, fault, detail) })
			}})
		}
		return cases, nil
	}}
}

func double(t *trial, s *ops.Scope, fault, detail string) error {
	x := s.Transpose(s.Own(tensor.FromSliceOn(t.Device, []float32{0, 2, 3, 4}, 2, 2)), 0, 1)
	kernel := s.Add
	switch fault {
	case "wrong":
		kernel = s.Mul
	case "fallback":
		sabotage = func() error { return errors.ErrUnsupported }
		s.Neg(x)
	case "hidden": // A fallback outside the case's scopes.
		sabotage = func() error { return errors.ErrUnsupported }
		s.Own(ops.Neg(x))
	case "copy":
		x = s.Contiguous(x)
	case "leak":
		leaked = append(leaked, s.Keep(s.Add(x, x)))
	case "crash", "hang":
		sabotage = map[string]func() error{"crash": crash, "hang": hang}[fault]
		s.Exp(x)
	case "glutton":
		for hoard := [][]byte{}; len(hoard) < 128; time.Sleep(time.Millisecond) {
			hoard = append(hoard, []byte(strings.Repeat("x", 8<<20)))
		}
	case "spend":
		if kernelbudget.Kernels == 1 {
			return errors.New("this process had built its fill of kernels")
		}
		kernelbudget.Kernels = 1
	case "skip":
		return fmt.Errorf("%w: no weights", qualification.ErrSkip)
	case "chatter":
		fmt.Print(strings.Repeat("noise ", 50_000))
	case "linger":
		helper := exec.Command(os.Args[0])
		helper.Env = append(os.Environ(), lingerVariable+"="+detail)
		s.Check(helper.Start())
		linger(detail)
	}
	return t.Compare(kernel(x, x), s.Own(tensor.FromSlice([]float32{0, 6, 4, 8}, 2, 2)), tensortest.Tolerance{})
}

func isolate(t *testing.T, backend, cases, rules string) *receipt.Receipt {
	t.Helper()
	device, err := tensor.ParseDevice(backend)
	if err != nil {
		t.Fatal(err)
	}
	w := qualification.MustParse("version = 1\nname = 'planted'\n"+rules, planted(cases))
	r, err := qualification.Run(t.Context(), device, []qualification.Workload{w}, qualification.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if conforms(t, r); !r.Workloads[0].Isolated {
		t.Error("the cases ran in-process")
	}
	return r
}

func TestAPlantedFaultFailsTheReceiptAndTheRestStillRun(t *testing.T) {
	for _, c := range []struct {
		fault, rules string
		status       receipt.Status
		cause        receipt.Cause
		reason, log  string
	}{
		{"wrong", "", receipt.Fail, receipt.Wrong, `the first is \[0 1\]: got 9, want 6, in f32 \[2 2\] with strides \[2 1\]`, ""},
		{"fallback", "", receipt.Fail, receipt.Fallback, `1 host fallbacks, .* excuse 0: ops.Neg; see isolate_test.go:\d+`, ""},
		{"hidden", "", receipt.Fail, receipt.Fallback, `1 host fallbacks, .* excuse 0: ops.Neg$`, ""},
		{"copy", "", receipt.Fail, receipt.Copy, `1 layout copies, want 0; see isolate_test.go:\d+`, ""},
		{"leak", "budget.leaked_bytes = 0", receipt.Fail, receipt.Leak, `\d+ bytes were never released`, ""},
		{"hang", "limits.case_seconds = 2", receipt.Fail, receipt.Hang, `hung: it was ended after 2s`, "^waiting for a fence$"},
		{"crash", "", receipt.Fail, receipt.Crash, `crashed: exit status 2`, `(?s)^last words in …/driver.so\n.*panic: the driver gave way`},
		{"glutton", "limits.memory_mib = 256", receipt.Fail, receipt.Memory, `the limit is 256 MiB`, ""},
		{"skip", "", receipt.Skip, "", `skipped: no weights`, ""},
	} {
		t.Run(c.fault, func(t *testing.T) {
			r := isolate(t, "planted", "chatter "+c.fault+" good", c.rules)
			s := r.Workloads[0].Summary()
			if r.Status != receipt.Fail || s.Cases != 3 || s.Failed != 1 {
				t.Fatalf("the receipt says %s, with %+v", r.Status, r.Workloads[0].Results)
			}
			f := s.Failures[0]
			if f.Case != c.fault || f.Status != c.status || f.Cause != c.cause || !regexp.MustCompile(c.reason).MatchString(f.Reason) || !regexp.MustCompile(c.log).MatchString(f.Log) {
				t.Errorf("got %+v", f)
			}
			if want := "ingot qualify --device planted:0 --workload planted --match " + qualification.Quote(c.fault); f.Rerun != want {
				t.Errorf("the command is %q, want %q", f.Rerun, want)
			}
		})
	}
}

func TestTheDeclaredRulesGovernTheVerdict(t *testing.T) {
	for rules, want := range map[string]string{
		"budget = {copies = 1, fallbacks = 1}":                   "",
		"cases = ['good']":                                       "",
		"budget.copies = 1":                                      "fallback: 1 host fallbacks",
		"cases = ['good']\nrequired = ['copy']":                  `the required case "copy" is missing`,
		"cases = ['good', 'god']":                                `the required case "god" is missing`,
		"cases = ['good']\nbudget.peak_bytes = 16":               "in use at once, and the budget is 16",
		"cases = ['good']\nfloor = [{case='x',rate=1,unit='u'}]": `"x" has a speed floor, but is missing`,
	} {
		err := isolate(t, "planted", "good copy fallback", rules).Err()
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("under %q: got %v, want %q", rules, err, want)
		}
	}
}

func TestPeakMemoryAndCompileTimeAreEachCasesOwn(t *testing.T) {
	w := isolate(t, "planted", "copy good", "").Workloads[0]
	// The first holds three tensors of one size, and the second two.
	if a, b := w.Results[0].Peak, w.Results[1].Peak; b == 0 || 2*a != 3*b {
		t.Errorf("the peaks are %d and %d", a, b)
	}
	w = isolate(t, "planted", "good/1 good/2", "").Workloads[0]
	if w.CompileMicros[1] != 0 || w.CompileMicros[0] == 0 && runtime.GOOS != "windows" { // Its clock is coarse.
		t.Errorf("compiling took %v µs", w.CompileMicros)
	}
}

func TestACaseIsNotChargedTheFallbacksOfThoseBeforeIt(t *testing.T) {
	w := isolate(t, "planted", "1fallback good 2fallback", "").Workloads[0]
	for i, want := range []uint64{1, 0, 1} {
		if r := w.Results[i]; r.Fallbacks != want {
			t.Errorf("%s has %d fallbacks, want %d", r.Case, r.Fallbacks, want)
		}
	}
}

func statuses(r *receipt.Receipt) (letters string) {
	for _, result := range r.Workloads[0].Results {
		letters += string(result.Status[:1])
	}
	return letters
}

func TestWhatAlwaysCrashesIsGivenUp(t *testing.T) {
	if got := statuses(isolate(t, "planted", "crash/1 crash/2 crash/3 crash/4 crash/5 good", "")); got != "fffssp" {
		t.Errorf("one operation that crashes gave %s", got)
	}
	if got := statuses(isolate(t, "planted", "1crash 2crash 3crash 4crash 5crash 6crash 7crash 8crash 9crash 10crash good", "")); got != "fffffffffss" {
		t.Errorf("operations that all crash gave %s", got)
	}
	r := isolate(t, "doomed", "good/1 good/2 good/3", "")
	if first := r.Workloads[0].Results[0]; statuses(r) != "fss" || r.Device.Kind != receipt.Unopened || !strings.Contains(first.Log, "the driver gave way") {
		t.Errorf("a driver that crashes as it opens gave %s on a device that is %s, and %+v", statuses(r), r.Device.Kind, first)
	}
}

func TestNoProcessOutlivesTheRun(t *testing.T) {
	for name, start := range map[string]func(t *testing.T, address string) (stop func()){
		"interrupted": func(t *testing.T, address string) func() {
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error)
			go func() {
				_, err := qualification.Run(ctx, tensor.CPU, []qualification.Workload{planted("linger/" + address)}, qualification.Options{})
				ended <- err
			}()
			return func() {
				if cancel(); !errors.Is(<-ended, context.Canceled) {
					t.Error("the run did not return the context's error")
				}
			}
		},
		"killed": func(t *testing.T, address string) func() {
			parent := exec.CommandContext(t.Context(), os.Args[0])
			parent.Env = append(os.Environ(), parentVariable+"="+address)
			if err := parent.Start(); err != nil {
				t.Fatal(err)
			}
			return func() {
				parent.Process.Kill()
				parent.Wait()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			deadline := time.Now().Add(time.Minute)
			listener.SetDeadline(deadline)
			stop := start(t, listener.Addr().String())
			var held [2]net.Conn // By the child, and by what it started.
			for i := range held {
				if held[i], err = listener.Accept(); err != nil {
					t.Fatal(err)
				}
				defer held[i].Close()
			}
			stop()
			for _, connection := range held {
				connection.SetDeadline(deadline)
				if _, err := connection.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Error("a process was left behind")
				}
			}
		})
	}
}

func TestAnIsolatedRunHasTheHashThatAGateExpects(t *testing.T) {
	want, err := qualification.MustParse("version = 1\nname = 'planted'", planted("good")).Expect(qualification.Covering)
	if got := isolate(t, "cpu", "good", "").Workloads[0]; err != nil || got.Hash != want.Hash {
		t.Errorf("got %+v, want %+v, with %v", got, want, err)
	}
}

func TestAChildThatHasBuiltItsFillHandsOverWithoutAFailure(t *testing.T) {
	var cases []string
	for i := range 12 { // More than may die in a row.
		cases = append(cases, fmt.Sprint(i, "spend"))
	}
	r := isolate(t, "planted", strings.Join(cases, " "), "")
	if outcome := r.Workloads[0].Summary(); r.Err() != nil || outcome.Cases != len(cases) {
		t.Errorf("%d cases ran, with the error %v", outcome.Cases, r.Err())
	}
}
