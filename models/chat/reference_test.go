package chat

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ingot/ingot/internal/testenv"
	"github.com/ingot/ingot/models/hub"
	"github.com/ingot/ingot/models/internal/peer"
	"github.com/ingot/ingot/models/tokenizer"
)

type object = map[string]any

type files map[string]string

func (f files) fs() fs.FS {
	fsys := fstest.MapFS{}
	for name, contents := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(contents)}
	}
	return fsys
}

const tinyTokenizer = `{"version": "1.0", "added_tokens": [], "model": {"type": "BPE", "merges": [], "vocab": {"a": 0, "<": 1, "/": 2, "s": 3, ">": 4}}}`

// folder writes f beside a tiny tokenizer, for transformers to read.
func (f files) folder(t *testing.T) string {
	all, dir := files{"tokenizer.json": tinyTokenizer}, t.TempDir()
	maps.Copy(all, f)
	must(0, os.CopyFS(dir, all.fs()))
	return dir
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type request struct {
	messages []Message
	options  Options
}

func (r request) MarshalJSON() ([]byte, error) {
	var messages []json.RawMessage
	for _, m := range r.messages { // The role and the content come first.
		text := `{"role": ` + string(must(json.Marshal(m.Role))) + `, "content": ` + string(must(json.Marshal(m.Content)))
		if len(m.Extra) > 0 {
			text += ", " + string(must(json.Marshal(m.Extra))[1:])
		} else {
			text += "}"
		}
		messages = append(messages, json.RawMessage(text))
	}
	return json.Marshal(object{"messages": messages, "prompt": r.options.AddGenerationPrompt, "name": r.options.Name, "variables": r.options.Variables})
}

// A source is a folder, and perhaps a template in place of its own.
type source struct {
	Folder   string    `json:"folder"`
	Template string    `json:"template"`
	Requests []request `json:"requests"`
}

type answer struct {
	Text, Error string
	Raised      bool
	IDs         []int
}

var (
	tokens = map[string]string{"bos_token": "<s>", "eos_token": "</s>"}
	hello  = []Message{{Role: "user", Content: "Hi"}}
	tools  = json.RawMessage(`[{"type": "function", "function": {"name": "weather", "description": "Rain <or> shine, in °C", "parameters":
		{"type": "object", "properties": {"town": {"type": "string", "description": "where"}, "days": {"type": "number", "description": "how long", "default": 1.0}}, "required": ["town"]}}}]`)
)

func conversations() (requests []request) {
	turns := func(rolesAndContents ...string) (messages []Message) {
		for turn := range slices.Chunk(rolesAndContents, 2) {
			messages = append(messages, Message{Role: turn[0], Content: turn[1]})
		}
		return messages
	}
	calls := json.RawMessage(`[{"id": "abcd", "type": "function", "function": {"name": "weather", "arguments": {"town": "Tromsø", "days": 2}}}]`)
	for _, messages := range [][]Message{
		hello,
		turns("user", ""),
		turns("system", " Be brief.\n", "user", "\u00a0日本語 😀\r\n", "assistant", "<think>\nhm\n</think>\n\nYes.", "user", "{{ 6 * 7 }} {% if %} \\n 'x' \"y\" <b>&"),
		turns("user", "one", "assistant", "<think>\nhm\n</think>\n\ntwo"),
		turns("user", "twice", "user", "running"),
		{hello[0], {Role: "assistant", Extra: object{"tool_calls": calls}}, {Role: "tool", Content: `{"rain": true}`, Extra: object{"tool_call_id": "abcd"}}},
		{hello[0], {Role: "assistant", Extra: object{"content": nil, "reasoning": "why", "tool_calls": calls}}},
	} {
		for _, options := range []Options{{}, {AddGenerationPrompt: true}, {AddGenerationPrompt: true, Variables: object{"tools": tools, "enable_thinking": false}}} {
			requests = append(requests, request{messages, options})
		}
	}
	return requests
}

// compare checks each request against transformers, and returns its answers.
func compare(t *testing.T, sources []source) [][]answer {
	t.Helper()
	answers := peer.Ask[[][]answer](t, sources, "testdata/reference.py")
	for i, s := range sources {
		template, loadErr := Load(os.DirFS(s.Folder))
		if s.Template != "" {
			template, loadErr = Parse(s.Template, tokens)
		}
		for j, r := range s.Requests {
			r.options.Now = time.Date(2024, 7, 6, 15, 4, 9, 0, time.UTC)
			got, err := template.Render(r.messages, r.options)
			if loadErr != nil {
				err = loadErr
			}
			want := answers[i][j]
			if got != want.Text || (err != nil) != (want.Error != "") || errors.Is(err, ErrRejected) != want.Raised || want.Raised && !strings.HasSuffix(err.Error(), want.Error) {
				t.Errorf("source %d, %.200q, request %d:\n got %q, %v\nwant %q, %s", i, s.Template, j, got, err, want.Text, want.Error)
				break
			}
		}
	}
	return answers
}

func TestTemplatesAndFoldersGiveTheTextOfTransformers(t *testing.T) {
	plain := files{"tokenizer_config.json": `{"bos_token": "<s>", "eos_token": "</s>"}`}.folder(t)
	var sources []source
	for _, template := range constructs {
		sources = append(sources, source{plain, template, []request{{messages: hello}}})
	}
	for _, name := range []string{"brackets", "headers", "thinking", "tools"} {
		sources = append(sources, source{plain, string(must(os.ReadFile("testdata/" + name + ".jinja"))), conversations()})
	}
	const spelling = `"chat_template": "{{ bos_token }}|{{ eos_token }}|{{ pad_token }}|{{ image_token }}|{{ add_bos_token }}"`
	requests := []request{{hello, Options{}}, {hello, Options{Variables: object{"tools": tools, "eos_token": "mine"}}}}
	named := append(requests, request{hello, Options{Name: "rag"}})
	for _, c := range []struct {
		files
		requests []request
	}{
		{files{"tokenizer_config.json": `{` + spelling + `, "bos_token": {"__type": "AddedToken", "content": "<s>"}, "pad_token": null, "add_bos_token": false, "image_token": "<i>"}`}, requests},
		{files{"tokenizer_config.json": `{` + spelling + `, "bos_token": "a", "extra_special_tokens": {"image_token": "<i>"}}`, "special_tokens_map.json": `{"bos_token": {"content": "<s>"}, "eos_token": "</s>"}`}, requests},
		{files{"tokenizer_config.json": `{` + spelling + `, "bos_token": "a", "added_tokens_decoder": {}}`, "special_tokens_map.json": `{"bos_token": "<s>"}`}, requests},
		{files{"tokenizer_config.json": `{` + spelling + `, "tokenizer_class": "LlamaTokenizer", "eos_token": "a"}`}, requests},
		{files{"tokenizer_config.json": `{` + spelling + `, "tokenizer_class": "Qwen2Tokenizer", "pad_token": null}`}, requests},
		{files{"tokenizer_config.json": `{` + spelling + `, "tokenizer_class": "GPT2TokenizerFast"}`}, requests},
		{files{"tokenizer_config.json": `{"chat_template": "config"}`, "chat_template.jinja": "file\r\n"}, requests},
		{files{"tokenizer_config.json": `{"chat_template": [{"name": "rag", "template": "r"}, {"name": "default", "template": "d"}, {"name": "tool_use", "template": "t"}]}`}, named},
		{files{"tokenizer_config.json": `{"chat_template": {"rag": "r", "tool_use": "{% broken"}}`}, named},
		{files{"tokenizer_config.json": `{}`, "chat_template.jinja": "d", "additional_chat_templates/rag.jinja": "r"}, named},
	} {
		sources = append(sources, source{c.folder(t), "", c.requests})
	}
	compare(t, sources)
}

func TestSmolLM2GivesTheTextAndIDsOfTransformers(t *testing.T) {
	testenv.Models(t)
	repo, dir := must(hub.Open(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", hub.Options{})), t.TempDir()
	for _, name := range []string{"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"} {
		must(0, os.WriteFile(filepath.Join(dir, name), must(fs.ReadFile(repo.FS(t.Context()), name)), 0o666))
	}
	requests := conversations()
	template, with := must(Load(os.DirFS(dir))), must(tokenizer.Load(os.DirFS(dir)))
	for i, want := range compare(t, []source{{dir, "", requests}})[0] {
		if got, _ := template.Encode(with, requests[i].messages, requests[i].options); !slices.Equal(got, want.IDs) {
			t.Errorf("request %d:\n got %v\nwant %v", i, got, want.IDs)
		}
	}
}
