package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/internal/miniature"
)

// direct returns a function that posts to a small server with no network between, and waits until that is idle again.
func direct(t testing.TB) func(t *testing.T, path, body string) *http.Response {
	all := named{"mini": load(t, miniature.Scripted(t, "ok", " a\xe2", "\x82", "\xacb E", "ND")), "encoder": load(t, miniature.Encoder(t))}
	s := must(New(all, Options{Engine: models.EngineOptions{Slots: 2, Queue: 2, ContextLength: 64}}))
	t.Cleanup(s.Close)
	return func(t *testing.T, path, body string) *http.Response {
		recorder := httptest.NewRecorder()
		s.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
		eventually(t, "no slot is held", func() bool {
			return !slices.ContainsFunc(s.served, func(m *served) bool { return m.stats().Running+m.stats().Waiting > 0 })
		})
		return recorder.Result()
	}
}

func TestABodyFromAWindowsFileIsRead(t *testing.T) {
	if got := read(direct(t)(t, chats, "\ufeff{\r\n"+hello+"\r\n}\r\n"), nil); !slices.Equal(got.texts, []string{"ok a€b END"}) {
		t.Errorf("%+v", got)
	}
}

func TestARequestPastALimitIsRefusedInLittleMemory(t *testing.T) {
	post := direct(t)
	for _, c := range []struct{ path, body, want string }{
		{completions, `{"prompt": "` + strings.Repeat("a", 4<<20) + `"}`, "over the limit of 4194304 bytes"},
		{chats, `{"messages": ` + strings.Repeat("[", 1<<20), "exceeded max depth"},
		{completions, `{"n": 128, "prompt": [` + strings.Repeat(`"a",`, 9999) + `"a"]}`, "10000 prompts with 128 choices"},
		{completions, `{"prompt": "a", "stop": "` + strings.Repeat("a", 1025) + `"}`, "1 to 1024 bytes"},
		{completions, `{"prompt": "a", "stop": [` + strings.Repeat(`"a",`, 32) + `"a"]}`, "up to 32"},
		{embeddings, `{"input": [` + strings.Repeat(`"a",`, 2048) + `"a"]}`, "at most 2048"},
	} {
		var got result
		size := testenv.Allocated(func() { got = read(post(t, c.path, c.body), nil) })
		if got.status/100 != 4 || !strings.Contains(got.Error.Message, c.want) || size > 64<<20 {
			t.Errorf("%.50s: status %d, %+v; %d bytes were allocated", c.body, got.status, got.Error, size)
		}
	}
}

// No body may give a 5xx or keep a slot, and every choice must end for a reason.
func FuzzAnyRequestGetsAReplyOrIsTheClientsFault(f *testing.F) {
	paths := []string{completions, chats, embeddings}
	for path, bodies := range [][]string{
		{
			`{"model": "mini", "prompt": "x", "max_tokens": 9, "stop": ["€b", "END"], "ignore_eos": true}`,
			`{"prompt": [[1, 2], [3]], "n": 2, "seed": -1, "temperature": 2, "top_k": 3, "top_p": 0.5, "echo": false, "logit_bias": {}}`,
			`{"prompt": ["a", ""], "presence_penalty": -2, "frequency_penalty": 2, "repetition_penalty": 1.1}`,
		}, {
			`{` + hello + `, "stream": true, "stream_options": {"include_usage": true}, "max_completion_tokens": 3, "prompt_cache_options": {}}`,
			`{"messages": [{"role": "developer", "name": "n", "content": [{"type": "text", "text": "<|endoftext|>"}]}], "chat_template_kwargs": {"speaker": {"a": [1.5, null]}}}`,
			`{"messages": [{"role": "assistant", "content": "a", "tool_calls": []}], "response_format": {"type": "text"}}`,
		},
		{`{"input": ["a b", "[MASK]"], "dimensions": 3, "encoding_format": "base64"}`, `{"model": "encoder", "input": [2, 5, 3], "user": "u"}`},
	} {
		for _, body := range bodies {
			f.Add(uint8(path), body)
		}
	}
	post := direct(f)
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		path := paths[int(which)%len(paths)]
		response := post(t, path, body)
		if path == embeddings && response.StatusCode == http.StatusOK {
			var got struct{ Data []struct{ Embedding any } }
			if err := json.Unmarshal([]byte(text(response)), &got); err != nil || len(got.Data) == 0 || got.Data[0].Embedding == nil {
				t.Errorf("%+v, %v", got, err)
			}
			return
		}
		switch got := read(response, nil); got.status {
		case http.StatusOK:
			unfinished := slices.ContainsFunc(got.finishes, func(reason string) bool { return reason != "stop" && reason != "length" })
			if got.Error.Code != "" || len(got.texts) == 0 || unfinished || got.Usage.Prompt > 0 && got.Usage.Completion < len(got.texts) {
				t.Errorf("%+v", got)
			}
		case http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge:
			if e := got.Error; e.Type != "invalid_request_error" || e.Code == "" || e.Message == "" {
				t.Errorf("%+v", got)
			}
		default:
			t.Errorf("%+v", got)
		}
	})
}
