package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/kernel/emulator"
	"github.com/ingot/ingot/qualification"
	"github.com/ingot/ingot/tensor"
	"github.com/ingot/ingot/tensor/driver"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Device 0 can run no kernel, and so would fall back to the host. Device 1 is sound.
var gpus = func() *emulator.Emulator {
	cramped := emulator.Minimal()
	cramped.MaxWorkgroupSize = 1
	return emulator.New(cramped, emulator.Minimal())
}()

func TestMain(m *testing.M) {
	if err := driver.Register("test", gpus.Backend()); err != nil {
		log.Fatal(err)
	}
	qualification.Main(workloads)
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A client talks to a service that lasts as long as its test.
type client struct {
	*testing.T
	address string
	http    http.Client
	x, want [][]float32 // PyTorch's.
}

func start(t *testing.T, names ...string) *client {
	var devices []tensor.Device
	for _, name := range names {
		ranked, err := rank(t.Context(), name)
		must(t, err)
		devices = append(devices, ranked...)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- serve(ctx, slog.New(slog.DiscardHandler), devices, listener) }()
	t.Cleanup(func() {
		stop()
		must(t, <-served)
	})

	file, err := safetensors.OpenFS(files, checkpoint)
	must(t, err)
	defer file.Close()
	rows := func(name string) [][]float32 {
		x, err := file.Load(name)
		must(t, err)
		defer x.Release()
		values, err := tensor.ToSlice[float32](x)
		must(t, err)
		return slices.Collect(slices.Chunk(values, x.Dim(1)))
	}
	return &client{t, listener.Addr().String(), http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, rows("x"), rows("output.probabilities")}
}

// call decodes a successful reply, and returns any other as an error.
func (c *client) call(method, path, body string, into any) error {
	request, err := http.NewRequestWithContext(c.Context(), method, "http://"+c.address+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%d %s", response.StatusCode, text)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// agreesWithPyTorch may be called from any goroutine.
func (c *client) agreesWithPyTorch(device string) {
	var got answer
	body, _ := json.Marshal(question{c.x})
	err := c.call("POST", "/classify", string(body), &got)
	near := func(x, y float32) bool { return max(x-y, y-x) <= 1e-5 }
	if err != nil || got.Device.String() != device || !slices.EqualFunc(slices.Concat(got.Probabilities...), slices.Concat(c.want...), near) {
		c.Errorf("got %v, %v; want %v on %s", got, err, c.want, device)
	}
}

func (c *client) counters() (s status) {
	must(c.T, c.call("GET", "/counters", "", &s))
	return s
}

func TestTheFirstDeviceToQualifyServesUntilItIsLost(t *testing.T) {
	c := start(t, "test:9", "test:0", "test:1", "cpu")
	c.agreesWithPyTorch("test:1")
	before := c.counters()
	if w := before.Work; before.Lost != "" || before.Memory.Launches == 0 || w.Operations == 0 || w.HostFallbacks+w.ContiguousCopies != 0 {
		t.Errorf("the counters are %+v", before)
	}

	gpus.Lose(false)
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() { c.agreesWithPyTorch("cpu") })
	}
	requests.Wait()
	if after := c.counters(); after.Device != tensor.CPU || !strings.Contains(after.Lost, "was lost") || after.Work.Operations <= before.Work.Operations {
		t.Errorf("the counters went from %+v to %+v", before, after)
	}
	if n := gpus.Allocations(); n != 0 {
		t.Errorf("the lost device still has %d allocations", n)
	}
}

func TestABadRequestSaysWhatToSend(t *testing.T) {
	c := start(t, "test:0")
	for body, want := range map[string]string{
		`rows`:               "400 invalid character",
		`{}`:                 "400 there are no rows",
		`{"rows": [[1, 2]]}`: "with 16 numbers in each row",
		`{"rows": [[1e39]]}`: "400 json",
		`{"rows": [[` + strings.Repeat("3.4e38,", features-1) + `3.4e38]]}`: "422 the result is not finite",
	} {
		if err := c.call("POST", "/classify", body, new(answer)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
	c.agreesWithPyTorch("cpu")
}
