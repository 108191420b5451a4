package server

import (
	"context"
	"crypto/rand"
	"iter"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/ingot/ingot/models"
)

// A dialect is how one endpoint words its request and its reply.
type dialect struct {
	param                 string // The one that holds the prompt.
	idPrefix, kind, chunk string
	opening               object                   // A streamed choice's first part, if it has one without text.
	whole, part           func(text string) object // A choice's text.
}

var textDialect = dialect{param: "prompt", idPrefix: "cmpl-", kind: "text_completion", chunk: "text_completion", whole: plain, part: plain}

func plain(text string) object { return object{"text": text} }

func (s *Server) complete(x *exchange) error {
	p, m, err := s.open(x, false)
	if err != nil {
		return err
	}
	in, r := p.inputs("prompt"), readOrder(p, 16)
	if err := p.finish(harmlessInCompletions); err != nil {
		return err
	}
	if err := checkCount(m, in.count(), r); err != nil {
		return err
	}
	var prompts []models.Prompt
	for _, ids := range in.ids {
		prompts = append(prompts, models.Prompt{Tokens: ids})
	}
	for _, text := range in.texts {
		prompt, err := m.model.TextPrompt(text)
		if err != nil {
			return blame("prompt", err)
		}
		prompts = append(prompts, prompt)
	}
	return s.generate(x, m, textDialect, r, prompts...)
}

// open reads a request and finds its model.
func (s *Server) open(x *exchange, embedding bool) (*params, *served, error) {
	p, err := x.params()
	if err != nil {
		return nil, nil, err
	}
	m, err := s.choose(p, embedding)
	return p, m, err
}

// checkCount refuses what would get 429 however often it was tried.
func checkCount(m *served, prompts int, r order) error {
	if o := m.engine.Options(); prompts*r.choices-o.Slots > max(o.Queue, 0) {
		return invalid("n", "%d prompts with %d choices each are more than the server's %d slots and its queue can hold; ask for fewer", prompts, r.choices, o.Slots)
	}
	return nil
}

// A completion is a reply in the making.
type completion struct {
	dialect
	order
	head        object // What the reply, or each of its chunks, starts from.
	generations []*models.Generation
	firstToken  func()

	promptTokens, cachedTokens, completionTokens int
}

// generate submits every choice before it writes anything, so a refusal has its
// own status. The choices run side by side, and are sent one after another.
func (s *Server) generate(x *exchange, m *served, d dialect, r order, prompts ...models.Prompt) error {
	ctx, cancel := context.WithCancel(x.request.Context())
	defer cancel()
	c := &completion{
		dialect: d, order: r, head: object{"id": d.idPrefix + rand.Text(), "created": x.start.Unix(), "model": m.name},
		firstToken: func() { s.metrics.firstToken.WithLabelValues(m.name).Observe(time.Since(x.start).Seconds()) },
	}
	for _, prompt := range prompts {
		c.promptTokens += len(prompt.Tokens)
		for choice := range r.choices {
			options := r.options
			options.Seed += uint64(choice)
			g, err := m.engine.Submit(ctx, prompt, options)
			if err != nil {
				return blame(d.param, err)
			}
			c.generations = append(c.generations, g)
		}
	}
	if x.endTurn(); r.stream {
		return c.streamTo(x)
	}
	return c.replyTo(x)
}

// tokens yields a choice's tokens, and counts them.
func (c *completion) tokens(index int) iter.Seq2[models.Token, error] {
	return func(yield func(models.Token, error) bool) {
		g := c.generations[index]
		for token, err := range g.Tokens() {
			if c.completionTokens++; c.completionTokens == 1 && err == nil {
				c.firstToken()
			}
			if !yield(token, err) {
				return
			}
		}
		if index%c.choices == 0 {
			c.cachedTokens += g.CachedTokens()
		}
	}
}

func (c *completion) usage() object {
	return object{
		"prompt_tokens": c.promptTokens, "completion_tokens": c.completionTokens, "total_tokens": c.promptTokens + c.completionTokens,
		"prompt_tokens_details": object{"cached_tokens": c.cachedTokens},
	}
}

func choice(index int, content object, finish models.FinishReason) object {
	return joined(content, object{"index": index, "logprobs": nil, "finish_reason": orNull(finish)})
}

func joined(a, b object) object {
	maps.Copy(b, a)
	return b
}

func (c *completion) replyTo(x *exchange) error {
	var choices []object
	for index := range c.generations {
		var text strings.Builder
		var finish models.FinishReason
		for token, err := range c.tokens(index) {
			if err != nil {
				return err
			}
			text.WriteString(token.Text)
			finish = token.Finish
		}
		choices = append(choices, choice(index, c.whole(text.String()), finish))
	}
	return x.reply(http.StatusOK, joined(c.head, object{"object": c.kind, "choices": choices, "usage": c.usage()}))
}

func (c *completion) streamTo(x *exchange) error {
	if c.head["object"] = c.chunk; c.includeUsage {
		c.head["usage"] = nil
	}
	var failure error
	send := func(choices ...object) {
		if failure == nil {
			failure = x.event(joined(c.head, object{"choices": append([]object{}, choices...)}))
		}
	}
	for index := range c.generations {
		if c.opening != nil {
			send(choice(index, c.opening, ""))
		}
		for token, err := range c.tokens(index) {
			if err != nil {
				return err
			}
			if token.Text != "" {
				send(choice(index, c.part(token.Text), ""))
			}
			if token.Finish != "" {
				send(choice(index, c.part(""), token.Finish))
			}
			if failure != nil {
				return failure
			}
		}
	}
	if c.includeUsage {
		c.head["usage"] = c.usage()
		send()
	}
	if failure != nil {
		return failure
	}
	return x.rawEvent([]byte("[DONE]"))
}
