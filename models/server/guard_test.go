package server

import (
	"strings"
	"testing"
)

func TestOnlyHealthAndThePageAreOpenWithoutTheKey(t *testing.T) {
	r := start(t, scripted(t), Options{APIKey: "secret"})
	for _, c := range []struct {
		path, body string
		open       bool
	}{
		{"/health", "", true}, {"/", "", true}, {"/chat.js", "", true},
		{"/metrics", "", false}, {"/v1/models", "", false}, {"/v1/models/mini", "", false}, {chats, "{" + hello + "}", false}, {completions, `{"prompt": "x"}`, false},
	} {
		for authorization, right := range map[string]bool{"": false, "secret": false, "Basic secret": false, "Bearer secre": false, "Bearer secret": true} {
			response := r.send(c.path, c.body, "Authorization", authorization)
			refused := strings.Contains(text(response), "invalid_api_key") && response.StatusCode == 401
			if allowed := c.open || right; refused == allowed || allowed && response.StatusCode != 200 {
				t.Errorf("%s with %q: status %d", c.path, authorization, response.StatusCode)
			}
		}
	}
}

// Every request goes to the rig's own address. Only its headers name other hosts.
func TestAnotherSitesPageCannotCallALoopbackServer(t *testing.T) {
	r := start(t, scripted(t), Options{Hosts: []string{"llm.test"}})
	for _, c := range []struct {
		headers []string
		code    string
	}{
		{[]string{"Origin", r.url}, ""},
		{[]string{"Host", "localhost:1"}, ""},
		{[]string{"Host", "[::1]:1"}, ""},
		{[]string{"Host", "LLM.test"}, ""},
		{[]string{"Origin", "http://other.test"}, "cross_origin"},
		{[]string{"Origin", "null"}, "cross_origin"},
		{[]string{"Sec-Fetch-Site", "same-site"}, "cross_origin"},
		{[]string{"Host", "other.test", "Origin", "http://other.test", "Sec-Fetch-Site", "same-origin"}, "unknown_host"},
	} {
		if got := read(r.send(chats, "{"+hello+"}", c.headers...), nil); got.Error.Code != c.code || got.status == 403 == (c.code == "") {
			t.Errorf("%q: %+v", c.headers, got)
		}
	}
}
