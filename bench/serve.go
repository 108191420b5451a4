package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/server"
)

// serving is the tokens a second that so many clients together stream from a
// server on loopback, and its rival is one client. The time runs from the
// requests to the last token. No two prompts start alike, so none is cached.
func serving(clients, promptLength, newTokens int) work {
	return work{unit: tokens, amount: float64(newTokens), prepare: func(ctx context.Context, s *session) ([]contender, error) {
		model, prompt, err := loadModel(ctx, s.model, models.LoadOptions{}, promptLength)
		if err != nil {
			return nil, err
		}
		handler, err := server.New(map[string]*models.Model{"model": model}, server.Options{
			Engine: models.EngineOptions{Slots: clients, ContextLength: promptLength + newTokens},
		})
		if err != nil {
			model.Release()
			return nil, err
		}
		host := httptest.NewServer(handler)
		s.afterRow(func() {
			host.Close()
			handler.Close()
			model.Release()
		})
		asked := 0
		crowd := func(size int) contender {
			return s.ingot(func(n int) (time.Duration, error) {
				start, errs := time.Now(), make([]error, size)
				for range n {
					var all sync.WaitGroup
					for i := range size {
						own := slices.Clone(prompt)
						own[0], asked = asked%256, asked+1
						all.Go(func() { errs[i] = errors.Join(errs[i], stream(ctx, host, own, newTokens)) })
					}
					all.Wait()
				}
				return time.Since(start) / time.Duration(size), errors.Join(errs...)
			})
		}
		one := crowd(1)
		one.name = "one client"
		return []contender{crowd(clients), one}, nil
	}}
}

// stream reads a greedy completion, and checks that it had that many tokens.
func stream(ctx context.Context, host *httptest.Server, prompt []int, newTokens int) error {
	body, _ := json.Marshal(map[string]any{
		"prompt": prompt, "max_tokens": newTokens, "temperature": 0, "ignore_eos": true,
		"stream": true, "stream_options": map[string]bool{"include_usage": true},
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, host.URL+"/v1/completions", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := host.Client().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var last struct {
		Error struct{ Message string }
		Usage struct {
			Tokens int `json:"completion_tokens"`
		}
	}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data: ")), &last) // Blank lines and [DONE] change nothing.
	}
	if last.Usage.Tokens != newTokens {
		return errors.Join(fmt.Errorf("the server gave %d of %d tokens: %s %s", last.Usage.Tokens, newTokens, response.Status, last.Error.Message), lines.Err())
	}
	return nil
}
