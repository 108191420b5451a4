package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

const maxRequestBytes = 1 << 20

// A service runs the model on a device, and on the CPU once that is lost.
type service struct {
	model    model
	log      *slog.Logger
	counters profile.Counters

	mu     sync.RWMutex // Held for reading while the device is in use.
	device tensor.Device
	lost   string // Why the device that was chosen is no longer used.
}

type question struct {
	Rows [][]float32 `json:"rows"`
}

type answer struct {
	Device        tensor.Device `json:"device"`
	Probabilities [][]float32   `json:"probabilities"`
}

type status struct {
	Device tensor.Device   `json:"device"`
	Lost   string          `json:"lost,omitempty"`
	Work   profile.Reading `json:"work"`
	Memory tensor.Stats    `json:"memory"`
}

func (v *service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /classify", v.classify)
	mux.HandleFunc("GET /counters", v.report)
	return mux
}

func (v *service) classify(w http.ResponseWriter, r *http.Request) {
	var q question
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&q)
	if err == nil && (len(q.Rows) == 0 || slices.ContainsFunc(q.Rows, func(row []float32) bool { return len(row) != features })) {
		err = errors.New("there are no rows, or one has another length")
	}
	if err != nil {
		http.Error(w, fmt.Sprintf(`%v; send {"rows": [...]} with %d numbers in each row`, err, features), http.StatusBadRequest)
		return
	}
	a, err := v.run(r.Context(), q)
	if errors.Is(err, tensor.ErrDeviceLost) {
		v.abandon(a.Device, err)
		a, err = v.run(r.Context(), q)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, a)
}

func (v *service) run(ctx context.Context, q question) (answer, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	probabilities, err := v.model.classify(ctx, v.device, q.Rows, ops.Count(&v.counters))
	return answer{v.device, probabilities}, err
}

// abandon turns to the CPU. Every request that was on the device comes here, and the first closes it.
func (v *service) abandon(device tensor.Device, cause error) {
	v.mu.Lock()
	first := v.device == device
	if first {
		v.device, v.lost = tensor.CPU, cause.Error()
	}
	v.mu.Unlock()
	if first {
		v.log.Error("going on with the CPU", "lost", device, "error", errors.Join(cause, device.Close()))
	}
}

func (v *service) report(w http.ResponseWriter, _ *http.Request) {
	v.mu.RLock()
	now := status{v.device, v.lost, v.counters.Read(), v.device.Stats()}
	v.mu.RUnlock()
	reply(w, now)
}

func reply(w http.ResponseWriter, value any) {
	text, err := json.Marshal(value)
	if err != nil { // JSON has no NaN.
		http.Error(w, "the result is not finite; check the scale of the rows", http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Write(append(text, '\n'))
}
