package models

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/ingot/ingot/models/bert"
	"github.com/ingot/ingot/models/gguf"
	"github.com/ingot/ingot/models/gpt2"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/kv"
	"github.com/ingot/ingot/models/llama"
	"github.com/ingot/ingot/models/tokenizer"
	"github.com/ingot/ingot/ops"
	"github.com/ingot/ingot/tensor/safetensors"
)

// Every method is called by reflection, with zero arguments, so that a new one is covered too.
func TestNoMethodPanicsOnWhatAFailedLoadReturns(t *testing.T) {
	for _, zero := range []any{
		new(Model), new(Engine), new(Generation), new(gpt2.Model), new(llama.Model), new(bert.Model), new(gguf.File),
		new(kv.Cache), new(kv.Step), new(hub.Repo), new(tokenizer.Tokenizer), new(tokenizer.Stream), new(safetensors.File),
	} {
		for _, receiver := range []reflect.Value{reflect.ValueOf(zero), reflect.Zero(reflect.TypeOf(zero))} {
			for method := range receiver.Type().Methods() {
				if p := panicOf(method, receiver); p != nil {
					t.Errorf("%T.%s (nil: %v) panics: %v", zero, method.Name, receiver.IsNil(), p)
				}
			}
		}
	}
	var m *Model
	if firstError(m.Generate(t.Context(), "x", GenerateOptions{})) == nil || firstError(m.GenerateFrom(t.Context(), Prompt{Tokens: []int{0}}, GenerateOptions{})) == nil {
		t.Error("a nil model generates")
	}
	if _, err := tokenizer.Load(nil); err == nil || safetensors.Write(nil, nil, nil) == nil {
		t.Error("a nil file system or writer is accepted")
	}
}

func panicOf(method reflect.Method, receiver reflect.Value) (p any) {
	defer func() { p = recover() }()
	ops.Run(context.Background(), func(s *ops.Scope) error {
		args := []reflect.Value{receiver}
		for i := 1; i < method.Type.NumIn(); i++ {
			if parameter := method.Type.In(i); parameter == reflect.TypeOf(s) {
				args = append(args, reflect.ValueOf(s))
			} else if i < method.Type.NumIn()-1 || !method.Type.IsVariadic() {
				args = append(args, reflect.Zero(parameter))
			}
		}
		method.Func.Call(args)
		return nil
	})
	return nil
}

func TestANilContextIsOneThatNeverEnds(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Repo-Commit", commit)
		http.NotFound(w, r)
	}))
	defer server.Close()
	var none context.Context
	options := LoadOptions{Hub: hub.Options{Endpoint: server.URL, CacheDir: t.TempDir(), Token: "none"}}
	t.Setenv("HF_HUB_OFFLINE", "")
	if _, err := Load(none, "acme/empty", options); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a model without files: error = %v", err)
	}
	if err := firstError(newToy().load(t).Generate(none, "x", GenerateOptions{})); err != nil {
		t.Error(err)
	}
}
