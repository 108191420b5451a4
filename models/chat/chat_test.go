package chat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ingot/ingot/models/tokenizer"
)

func TestOnlyTheTemplateWritesSpecialTokens(t *testing.T) {
	with := must(tokenizer.Load(files{"tokenizer.json": tinyTokenizer, "tokenizer_config.json": `{"bos_token": "<s>"}`}.fs()))
	const begin = 5
	spelt := []int{begin, 1, 3, 4, begin}
	for expression, r := range map[string]request{
		"messages[0].content": {messages: []Message{{Content: "<s>"}}},
		"messages[0].role":    {messages: []Message{{Role: "<s>"}}},
		"messages[0].name":    {messages: []Message{{Extra: object{"name": "<s>"}}}},
		"tools[0]|first":      {options: Options{Variables: object{"tools": []object{{"<s>": 1}}}}},
	} {
		template := must(Parse("{{ bos_token ~ "+expression+" }}<s>", tokens))
		if got := must(template.Encode(with, r.messages, r.options)); !slices.Equal(got, spelt) {
			t.Errorf("%s: got %v, want %v", expression, got, spelt)
		}
		if got := must(template.Render(r.messages, r.options)); got != "<s><s><s>" {
			t.Errorf("%s: rendered as %q", expression, got)
		}
	}
}

func TestAMessagesBytesAreKept(t *testing.T) {
	const content = "{{ raise_exception('x') }}\xff\x00\r\n{% endfor %}{# %s \ufdd0"
	template := must(Parse("{% for m in messages %}{{ (m.content|trim)[0:] }}{% endfor %}", nil))
	if got := must(template.Render([]Message{{Content: content}}, Options{})); got != content {
		t.Errorf("got %q", got)
	}
}

func TestGGUFMetadataGivesTemplatesAndTokens(t *testing.T) {
	metadata := object{
		"tokenizer.chat_template":         "{{ bos_token }} {{ eos_token }} {{ unk_token }} {{ pad_token is defined }}",
		"tokenizer.chat_template.rag":     "rag",
		"tokenizer.chat_templates":        []string{"rag"},
		"tokenizer.ggml.tokens":           []string{"<unk>", "<s>", "</s>", "<end>"},
		"tokenizer.ggml.eos_token_id":     uint32(3),
		"tokenizer.ggml.padding_token_id": ^uint32(0),
	}
	for model, want := range map[string]string{"llama": "<s> <end> <unk> False", "gpt2": " <end>  False"} {
		metadata["tokenizer.ggml.model"] = model
		template := must(FromGGUF(metadata))
		if got := must(template.Render(hello, Options{})) + must(template.Render(hello, Options{Name: "rag"})); got != want+"rag" {
			t.Errorf("%s: got %q, want %q and rag", model, got, want)
		}
	}
}

func TestAMarkAtTheStartOfAFileIsNotPartOfThePrompt(t *testing.T) {
	template := must(Load(files{"chat_template.jinja": "\ufeff{{ bos_token }}\r\n", "tokenizer_config.json": "\ufeff{\"bos_token\": \"<s>\"}"}.fs()))
	if got := must(template.Render(hello, Options{})); got != "<s>" {
		t.Errorf("got %q", got)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	failure := func(_ any, err error) error { return err }
	config := func(text string) error { return failure(Load(files{"tokenizer_config.json": text}.fs())) }
	render := func(source string, options Options) error {
		return failure(must(Parse(source, nil)).Render(hello, options))
	}
	cycle := object{}
	cycle["self"] = cycle
	for _, c := range []struct {
		err, kind error
		text      string
	}{
		{failure(Load(files{}.fs())), ErrNoTemplate, "instruction-tuned"},
		{config(`{"chat_template": null}`), ErrNoTemplate, "instruction-tuned"},
		{config(`null`), ErrNoTemplate, "instruction-tuned"},
		{failure(FromGGUF(nil)), ErrNoTemplate, "instruction-tuned"},
		{failure((*Template)(nil).Render(hello, Options{})), ErrNoTemplate, "Load"},
		{render("a", Options{Name: "rag"}), ErrNoTemplate, `"rag"; set Options.Name to one of ["default"]`},
		{render("{{ raise_exception('take turns') }}", Options{}), ErrRejected, "take turns"},
		{render("a", Options{Variables: object{"messages": nil}}), ErrRejected, "messages cannot be set"},
		{render("a", Options{Variables: cycle}), ErrRejected, `variable "self"`},
		{render("\n{{ 1|wordwrap }}", Options{}), errors.ErrUnsupported, `line 2: the filter "wordwrap"`},
		{render("{{ 1 is escaped }}", Options{}), errors.ErrUnsupported, `the test "escaped"`},
		{render("{{ 'a'.zfill(2) }}", Options{}), errors.ErrUnsupported, `"zfill"`},
		{render("{{ '10'|int(base=16) }}", Options{}), errors.ErrUnsupported, `"base"`},
		{config(`{"chat_template": "a\n\n{% include 'b' %}"}`), errors.ErrUnsupported, `line 3: the statement "include"`},
		{config(`{"chat_template": "{% for a in b %}"}`), nil, "endfor is missing"},
		{config(`{"chat_template": 3}`), nil, "chat_template is 3"},
		{config(`{"chat_template": "a`), nil, "tokenizer_config.json"},
		{failure(Load(nil)), nil, "nil"},
		{failure(FromGGUF(object{"tokenizer.chat_template": 3})), nil, "tokenizer.chat_template has type int"},
		{failure(must(Parse("a", nil)).Encode(nil, hello, Options{})), nil, "tokenizer was not loaded"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.text) || c.kind != nil && !errors.Is(c.err, c.kind) {
			t.Errorf("got %v; want %q, matching %v", c.err, c.text, c.kind)
		}
	}
}

func TestGoroutinesMayShareATemplate(t *testing.T) {
	template := must(Parse("{% set ns = namespace(s='') %}{% for m in messages %}{% set ns.s = ns.s + m.content %}{% endfor %}{{ ns.s }}", nil))
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			messages := slices.Repeat([]Message{{Content: fmt.Sprint(i)}}, 1000)
			if got, err := template.Render(messages, Options{}); got != strings.Repeat(fmt.Sprint(i), 1000) {
				t.Errorf("%d: got %.20q, %v", i, got, err)
			}
		})
	}
	group.Wait()
}
