package server

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/internal/miniature"
)

// A browser is one tab of Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *bufio.Reader
	session  string
	id       int
}

// openBrowser starts one that can resolve no name, and so reaches only the address that it is given.
func openBrowser(t *testing.T, url string) *browser {
	command := exec.Command(testenv.Program(t, "chromium-headless-shell"), "--remote-debugging-pipe", "--user-data-dir="+t.TempDir(),
		"--no-sandbox", // It has none for root, as CI is.
		"--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	theirCommands, commands, err := os.Pipe()
	answers, theirAnswers, err2 := os.Pipe()
	must(must(0, err), err2)
	command.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	must(0, command.Start())
	theirCommands.Close()
	theirAnswers.Close()
	t.Cleanup(func() {
		commands.Close() // Chromium takes that as the call to quit.
		defer time.AfterFunc(10*time.Second, func() { command.Process.Kill() }).Stop()
		command.Wait()
		answers.Close()
	})
	answers.SetReadDeadline(time.Now().Add(3 * time.Minute))

	b := &browser{t: t, commands: commands, answers: bufio.NewReader(answers)}
	tab := b.call("Target.createTarget", object{"url": url})
	b.session = b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}).SessionID
	b.await(`document.title === "ingot" && document.readyState === "complete"`)
	return b
}

type browserResult struct {
	TargetID, SessionID string
	Result              struct{ Value any }
}

func (b *browser) call(method string, params object) browserResult {
	b.id++
	message := object{"id": b.id, "method": method, "params": params}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	must(b.commands.Write(append(must(json.Marshal(message)), 0)))
	for {
		var answer struct {
			ID     int
			Result browserResult
		}
		text, err := b.answers.ReadBytes(0)
		if err != nil {
			b.t.Fatalf("%s: %v", method, err)
		}
		if must(0, json.Unmarshal(text[:len(text)-1], &answer)); answer.ID == b.id {
			return answer.Result
		}
	}
}

func (b *browser) evaluate(expression string) any {
	return b.call("Runtime.evaluate", object{"expression": expression, "returnByValue": true}).Result.Value
}

func (b *browser) await(condition string) {
	b.t.Helper()
	eventually(b.t, condition, func() bool { return b.evaluate(condition) == true })
}

// enter types into a field, and presses Enter.
func (b *browser) enter(id, text string) {
	b.evaluate(`document.getElementById("` + id + `").focus()`)
	b.call("Input.insertText", object{"text": text})
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13})
}

func (b *browser) say(text string) {
	b.enter("prompt", text)
	b.await(`!document.getElementById("send").hidden && document.getElementById("status").textContent !== ""`)
}

func (b *browser) expectLog(want ...any) {
	b.t.Helper()
	got, _ := b.evaluate(`[...document.querySelectorAll("#log *")].map((element) => element.textContent)`).([]any)
	if !slices.Equal(got, want) {
		b.t.Errorf("the log's elements hold %q, want %q; the status is %q", got, want, b.evaluate(`document.getElementById("status").textContent`))
	}
}

func TestThePageChatsInABrowserAndShowsMarkupAsText(t *testing.T) {
	script := []string{"<b>bold", "</b> &amp;", "\n\n<img", " alt=\xe2\x82", "\xac>"}
	reply, base := strings.Join(script, ""), miniature.Scripted(t, " goes", " on")
	must(0, os.Remove(filepath.Join(base, "tokenizer_config.json")))
	r := start(t, named{"chatty": load(t, miniature.Scripted(t, script...)), "plain": load(t, base)}, Options{APIKey: "secret"})
	b := openBrowser(t, r.url)

	b.await(`!document.getElementById("key").hidden`)
	b.enter("key", "secret")
	b.await(`document.getElementById("model").value === "chatty"`)
	b.say("<i>hi</i>")
	first := r.served[0].stats().PromptTokens
	b.say("more")
	b.expectLog("<i>hi</i>", reply, "more", reply)
	if both := r.served[0].stats().PromptTokens; both < 3*first {
		t.Errorf("prompts of %d and %d tokens: the second lacks the first turn", first, both-first)
	}

	b.evaluate(`document.getElementById("clear").click(); document.getElementById("model").value = "plain"`)
	b.say("it")
	b.say(strings.Repeat("x", miniature.Context))
	b.expectLog("it", " goes on")
	b.await(`document.getElementById("status").textContent.includes("too long")`)
}
