package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingot/ingot/models/internal/miniature"
)

func TestAStreamedReplyEqualsTheWholeOne(t *testing.T) {
	r := start(t, scripted(t), Options{})
	for _, c := range []struct {
		params, text, finish string
		tokens               int
	}{
		{`"stop": null`, "ok a€b END", "stop", 6},
		{`"stop": "END"`, "ok a€b ", "stop", 5},
		{`"stop": ["ENDS", "never"]`, "ok a€b END", "stop", 6},
		{`"stop": "END", "max_tokens": 4`, "ok a€b E", "length", 4},
		{`"max_tokens": 9, "max_completion_tokens": 1`, "ok", "length", 1},
		{`"user": "u", "logprobs": false, "tools": [], "response_format": { "type" : "text" }, "best_of": 1.0, "audio": null`, "ok a€b END", "stop", 6},
	} {
		for _, stream := range []string{`"stream": false`, `"stream": true, "stream_options": {"include_usage": true}`} {
			for path, prompt := range map[string]string{completions: `"prompt": "user: hi\nassistant: "`, chats: hello} {
				got := r.ask(path, `{"model": "mini", %s, %s, %s}`, prompt, c.params, stream)
				if !slices.Equal(got.texts, []string{c.text}) || got.finishes[0] != c.finish || got.Usage.Prompt != 20 || got.Usage.Completion != c.tokens || got.Error.Code != "" {
					t.Errorf("%s, %s, %s: %+v", path, c.params, stream, got)
				}
			}
		}
	}
}

func TestEveryFormOfAPromptMeansTheSame(t *testing.T) {
	r := start(t, named{"mini": load(t, miniature.Seeded(t))}, Options{})
	greedy := func(path, prompt string) []string {
		return r.ask(path, `{%s, "temperature": 0, "max_tokens": 12}`, prompt).texts
	}
	ab, c := greedy(completions, `"prompt": "AB"`)[0], greedy(completions, `"prompt": "C"`)[0]
	for prompt, want := range map[string][]string{
		`[34, 35]`: {ab}, `["AB", "C"]`: {ab, c}, `[[36], [34, 35]], "n": 2`: {c, c, ab, ab},
	} {
		if got := greedy(completions, `"prompt": `+prompt); !slices.Equal(got, want) || ab == c {
			t.Errorf("%s: got %q, want %q", prompt, got, want)
		}
	}
	got := greedy(chats, `"chat_template_kwargs": {"speaker": {"z": 1.0, "a": null}}, "messages": [{"role": "developer", "content": "s"},
		{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]}]`)
	if want := greedy(completions, `"prompt": "system: s\nuser: a\nb\n{'z': 1.0, 'a': None}: "`); !slices.Equal(got, want) {
		t.Errorf("a chat gave %q, and its text %q", got, want)
	}
}

func TestASeedRepeatsASampleAndEachParameterHasItsEffect(t *testing.T) {
	r := start(t, named{"mini": load(t, miniature.Seeded(t))}, Options{})
	sample := func(params string) []string {
		return r.ask(completions, `{"prompt": "x", "max_tokens": 60, %s}`, params).texts
	}
	two, greedy := sample(`"seed": -7, "n": 2`), sample(`"temperature": 0`)[0]
	for _, c := range []struct {
		params, other string
		same          bool
	}{
		{`"seed": -7`, two[0], true}, {`"seed": -7`, two[1], false}, {`"seed": -7`, greedy, false}, {`"seed": null`, sample(`"seed": null`)[0], false},
		{`"top_k": 1`, greedy, true}, {`"top_p": 0`, greedy, true}, {`"top_p": 1e-9`, greedy, true},
		{`"temperature": 0, "presence_penalty": 2`, greedy, false}, {`"temperature": 0, "frequency_penalty": 2`, greedy, false},
		{`"temperature": 0, "repetition_penalty": 1`, greedy, true}, {`"temperature": 0, "repetition_penalty": 2`, greedy, false},
	} {
		if got := sample(c.params)[0]; got == c.other != c.same {
			t.Errorf("%s: got %q beside %q", c.params, got, c.other)
		}
	}
}

func TestAChatsNextTurnReportsItsCachedPrefix(t *testing.T) {
	r := start(t, named{"mini": load(t, miniature.Seeded(t))}, Options{})
	reply := r.ask(chats, `{%s, "max_tokens": 10}`, hello).texts[0]
	next := r.ask(chats, `{"messages": [{"role": "user", "content": "hi"}, {"role": "assistant", "content": %q, "refusal": null}, {"role": "user", "content": "so?"}]}`, reply)
	if cached := next.Usage.Details.Cached; cached != 20+9 || r.metric(`ingot_cached_tokens_total{model="mini"}`) != cached {
		t.Errorf("%+v", next)
	}
	if next.finishes[0] != "length" || next.Usage.Prompt+next.Usage.Completion != miniature.Context {
		t.Errorf("with no limit, the reply ended at %+v", next.Usage)
	}
}

func TestBadRequestsGetOpenAIsErrorWithTheParameterAtFault(t *testing.T) {
	base := miniature.Scripted(t, "ok")
	must(0, os.Remove(filepath.Join(base, "tokenizer_config.json")))
	all := scripted(t)
	all["base"] = load(t, base)
	r := start(t, all, Options{MaxBodyBytes: 2000})
	expect := func(path, body string, status int, code, param string) {
		t.Helper()
		got := read(r.send(path, body), nil)
		if e := got.Error; got.status != status || e.Code != code || e.Param != param || e.Type != "invalid_request_error" || e.Message == "" {
			t.Errorf("%s %.100s: status %d, %+v; want %d, %s, %q", path, body, got.status, e, status, code, param)
		}
	}
	long := strings.Repeat("x", miniature.Context)
	for _, path := range []string{completions, chats, embeddings} {
		for _, body := range []string{`{"model": `, `[]`, `null`, `{} {}`, "\xff"} {
			expect(path, body, 400, "invalid_json", "")
		}
		expect(path, strings.Repeat(" ", 2001), 413, "body_too_large", "")
		expect(path, `{"model": "absent"}`, 404, "model_not_found", "model")
		expect(path, `{}`, 400, "invalid_value", "model")
		expect(path, "", 405, "method_not_allowed", "")
	}
	expect("/v1/models/absent", "", 404, "model_not_found", "model")
	expect("/v2", "", 404, "unknown_url", "")
	eventually(t, "that is counted apart from the page", func() bool { return r.metric(`ingot_http_requests_total{code="404",route="unknown"}`) == 1 })
	expect(embeddings, `{"model": "mini", "input": "x"}`, 400, "invalid_value", "model")
	expect(chats, `{"model": "base", `+hello+`}`, 400, "invalid_value", "model")
	expect(completions, `{"model": "mini", "stream": true, "prompt": ["x", "`+long+`"]}`, 400, "context_length_exceeded", "prompt")
	expect(chats, `{"model": "mini", "messages": [{"role": "user", "content": "`+long+`"}]}`, 400, "context_length_exceeded", "messages")

	for _, prompt := range []string{`null`, `7`, `[]`, `[[]]`, `[null]`, `["a", [1]]`, `[1.5]`, `[-1]`, `[9999]`, `[1e999]`} {
		expect(completions, `{"model": "mini", "prompt": `+prompt+`}`, 400, "invalid_value", "prompt")
	}
	for code, cases := range map[string][]string{
		"invalid_value": {
			`max_tokens 0`, `max_tokens 1e30`, `max_completion_tokens -1`, `temperature "hot"`, `temperature 2.5`, `top_p 2`, `top_k -1`, `seed 0.5`,
			`n 0`, `n 73`, `stop ""`, `stop [1]`, `stream 1`, `stream_options true`, `chat_template_kwargs []`, `frequency_penalty 3`, `repetition_penalty 0`,
		},
		"unsupported_parameter": {`logprobs true`, `logprobs 0`, `logit_bias {"1":2}`, `tools [{}]`, `response_format {"type":"json_object"}`, `echo true`, `novelty 1e999`},
	} {
		for _, c := range cases {
			param, value, _ := strings.Cut(c, " ")
			expect(chats, fmt.Sprintf(`{"model": "mini", %s, %q: %s}`, hello, param, value), 400, code, param)
		}
	}
	for messages, param := range map[string]string{
		`[]`: "messages", `"hi"`: "messages", `[{"role": "assistant", "content": "the template refuses"}]`: "messages", `[null]`: "messages[0]",
		`[{"role": "tool", "content": "x"}]`: "messages[0].role", `[{"role": "user"}]`: "messages[0].content", `[{"role": "user", "content": 1}]`: "messages[0].content",
		`[{"role": "user", "content": [{"type": "image_url"}]}]`: "messages[0].content[0].type",
	} {
		expect(chats, `{"model": "mini", "messages": `+messages+`}`, 400, "invalid_value", param)
	}
	if r.await(0, 0); r.ask(chats, `{"model": "mini", %s}`, hello).status != http.StatusOK {
		t.Error("the server no longer answers")
	}
}

func TestAModelsFailureIsA500OrTheLastEvent(t *testing.T) {
	all := scripted(t)
	r := start(t, all, Options{})
	all["mini"].Release()
	for stream, status := range map[bool]int{false: 500, true: 200} {
		if got := r.ask(chats, `{%s, "stream": %v}`, hello, stream); got.status != status || got.Error.Type != "server_error" {
			t.Errorf("stream %v: %+v", stream, got)
		}
	}
}

func TestOnlyAFewLargeBodiesAreTakenApartAtOnce(t *testing.T) {
	r, release := startHeld(t, scripted(t), Options{})
	large := `{"prompt": "x"}` + strings.Repeat(" ", largeBody)
	if got := r.ask(completions, "%s?", large); got.status != http.StatusBadRequest || len(r.turns) != 0 {
		t.Errorf("a refusal: status %d, and %d turns are still taken", got.status, len(r.turns))
	}
	for range cap(r.turns) {
		r.turns <- struct{}{}
	}
	ctx, leave := context.WithCancel(t.Context())
	leave()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, completions, strings.NewReader(large+"?"))
	recorder := httptest.NewRecorder()
	if r.ServeHTTP(recorder, request); recorder.Code != statusGone {
		t.Errorf("with no turn free, a large body got status %d", recorder.Code)
	}
	if got := r.ask(completions, "?"); got.status != http.StatusBadRequest {
		t.Errorf("with no turn free, a small body got status %d", got.status)
	}
	for range cap(r.turns) {
		<-r.turns
	}
	status := make(chan int)
	go func() { status <- r.ask(completions, "%s", large).status }()
	r.await(1, 0)
	eventually(t, "a request that waits for the model has no turn", func() bool { return len(r.turns) == 0 })
	if release(); <-status != http.StatusOK {
		t.Error("the large request failed")
	}
}
