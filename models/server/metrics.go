package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/profile"
	"github.com/ingot/ingot/tensor"
)

// metrics are in a registry of their own, which leaves the host program's alone.
type metrics struct {
	handler              http.Handler
	requests             *prometheus.CounterVec
	duration, firstToken *prometheus.HistogramVec
}

func newMetrics(all []*served) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	gauge := func(name, help string, labels prometheus.Labels, read func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}
	counter := func(name, help string, labels prometheus.Labels, read func() uint64) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}
	seconds := func(name, help, label string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.005, 2, 17)}, []string{label})
	}

	counter("ingot_host_fallbacks_total", "Operations that a device handed to the host, in the whole process.", nil, hostFallbacks)
	counter("ingot_contiguous_copies_total", "Copies made to get a layout, in the whole process.", nil, profile.ContiguousCopyCount)
	devices := map[tensor.Device]bool{}
	for _, m := range all {
		devices[m.model.Device()] = true
		labels := prometheus.Labels{"model": m.name}
		gauge("ingot_requests_running", "Requests that hold a slot.", labels, func() int64 { return int64(m.stats().Running) })
		gauge("ingot_requests_waiting", "Requests in the queue.", labels, func() int64 { return int64(m.stats().Waiting) })
		counter("ingot_prompt_tokens_total", "Tokens of prompts and embedded texts.", labels, func() uint64 { return m.stats().PromptTokens })
		if m.engine != nil {
			counter("ingot_cached_tokens_total", "Prompt tokens that were found in the cache.", labels, func() uint64 { return m.stats().CachedTokens })
			counter("ingot_generated_tokens_total", "Tokens generated.", labels, func() uint64 { return m.stats().GeneratedTokens })
			counter("ingot_decode_steps_total", "Decode steps.", labels, func() uint64 { return m.stats().DecodeSteps })
			counter("ingot_decoded_tokens_total", "The sum of the decode steps' batch sizes.", labels, func() uint64 { return m.stats().DecodedTokens })
		}
	}
	for d := range devices {
		gauge("ingot_device_memory_bytes", "Tensor memory in use.", prometheus.Labels{"device": d.String()}, func() int64 { return d.Stats().InUse })
	}
	return &metrics{
		handler:    promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests:   add.NewCounterVec(prometheus.CounterOpts{Name: "ingot_http_requests_total", Help: "Requests that have ended; 499 is a client that left."}, []string{"route", "code"}),
		duration:   seconds("ingot_http_request_duration_seconds", "Time from a request to the end of its reply.", "route"),
		firstToken: seconds("ingot_time_to_first_token_seconds", "Time from a request to its first token, the queue included.", "model"),
	}
}

func hostFallbacks() (total uint64) {
	for _, n := range profile.HostFallbackCounts() {
		total += n
	}
	return total
}

func (m *served) stats() models.EngineStats {
	if m.gate != nil {
		return m.gate.stats()
	}
	return m.engine.Stats()
}

// routeLabels name the routes whose patterns would mislead.
var routeLabels = map[string]string{"/": "unknown", "/{$}": "/", "/v1/models/{name...}": "/v1/models/NAME"}

func (m *metrics) finished(route string, status int, elapsed time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.duration.WithLabelValues(route).Observe(elapsed.Seconds())
}

func (m *metrics) serve(x *exchange) error {
	m.handler.ServeHTTP(x.writer, x.request)
	return nil
}
