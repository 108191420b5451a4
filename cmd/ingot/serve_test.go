package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
)

// writeChatModel is writeModel with a template that joins the messages. Every reply is a run of "a".
func writeChatModel(t *testing.T) {
	t.Chdir(t.TempDir())
	writeModel(t)
	if err := os.WriteFile("chat_template.jinja", []byte("{% for m in messages %}{{ m['content'] }}{% endfor %}"), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestChatReusesItsCacheAndForgetsOldTurnsWhenTheContextIsFull(t *testing.T) {
	writeChatModel(t)
	var stdout, stderr strings.Builder
	command := chatCommand()
	command.SetArgs(strings.Fields("--model . --max-tokens 1 --strict"))
	command.SetIn(strings.NewReader("\ufeff/clear\r\nb\r\n\nb\nbbbb\nb\n/clear\nab"))
	command.SetOut(&stdout)
	command.SetErr(&stderr)
	if err := command.ExecuteContext(t.Context()); err != nil || stdout.String() != "a\na\na\na\n" {
		t.Fatalf("error %v, stdout %q, stderr %q", err, &stdout, &stderr)
	}
	notes := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	for i, want := range []string{"0 of the prompt's 1", "1 of the prompt's 3", "too long", "2 of the prompt's 3", "the oldest 1", "0 of the prompt's 2"} {
		if len(notes) != 6 || !strings.Contains(notes[i], want) {
			t.Fatalf("want %q in line %d of\n%s", want, i, &stderr)
		}
	}
}

func TestALongChatStillHasRoomForWholeReplies(t *testing.T) {
	writeChatModel(t)
	if err := os.WriteFile("chat_template.jinja", []byte("{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}"), 0o666); err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	command := chatCommand()
	command.SetArgs(strings.Fields("--model . --max-tokens 2"))
	command.SetIn(strings.NewReader(strings.Repeat("b\n", 4)))
	command.SetOut(&stdout)
	command.SetErr(io.Discard)
	if err := command.ExecuteContext(t.Context()); err != nil || stdout.String() != strings.Repeat("aa\n", 4) {
		t.Errorf("error %v, stdout %q", err, &stdout)
	}
}

func TestServeTakesItsKeyFromTheEnvironmentAndStopsCleanly(t *testing.T) {
	writeChatModel(t)
	t.Setenv(keyVariable, "secret")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	notes, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stderr.Close()
		status <- run(ctx, strings.Fields("serve --model . --name mini --addr 127.0.0.1:0 --strict"), io.Discard, stderr)
	}()
	line, _ := bufio.NewReader(notes).ReadString('\n')
	go io.Copy(io.Discard, notes)
	_, url, ok := strings.Cut(strings.TrimSpace(line), " at ")
	if !ok {
		t.Fatal(line)
	}
	for key, want := range map[string]string{"secret": `"text":"aaa"`, "guess": "invalid_api_key"} {
		request, _ := http.NewRequest("POST", url+"/v1/completions", strings.NewReader(`{"model": "mini", "prompt": "b", "temperature": 0}`))
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), want) {
			t.Errorf("with the key %q: %s", key, body)
		}
		response.Body.Close()
	}
	if interrupt(); <-status != 0 {
		t.Error("an interrupt is a failure")
	}
	if address := serveCommand().Flag("addr").DefValue; !strings.HasPrefix(address, "127.0.0.1:") {
		t.Errorf("the default address is %s", address)
	}
}

func TestChatAndServeRefuseWrongCallsBeforeLoadingAnything(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	for args, want := range map[string]string{
		"serve --addr 8080": "--addr", "serve --slots 0": "--slots", "serve --queue -1": "--queue", "serve --api-key=": "empty",
		"serve --embedding-model absent": "--name", "serve --quantize q3": "q8_0", "chat --quantize q3": "q8_0", "chat --context -1": "--context", "chat --stop=": "--stop",
	} {
		words := strings.Fields(args)
		if words[0] == "serve" {
			words = append([]string{"serve", "--addr", "127.0.0.1:0"}, words[1:]...)
		}
		if status, _, stderr := ingot(t, append(words, "--model", "absent")...); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %s", args, status, stderr)
		}
	}
}
