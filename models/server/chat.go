package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/chat"
)

var chatDialect = dialect{
	param: "messages", idPrefix: "chatcmpl-", kind: "chat.completion", chunk: "chat.completion.chunk",
	opening: object{"delta": object{"role": "assistant", "content": ""}},
	whole: func(text string) object {
		return object{"message": object{"role": "assistant", "content": text, "refusal": nil}}
	},
	part: func(text string) object {
		if text == "" {
			return object{"delta": object{}}
		}
		return object{"delta": object{"content": text}}
	},
}

func (s *Server) chat(x *exchange) error {
	p, m, err := s.open(x, false)
	if err != nil {
		return err
	}
	messages, variables, r := readMessages(p), readVariables(p), readOrder(p, 0)
	if err := p.finish(harmlessInCompletions); err != nil {
		return err
	}
	if err := checkCount(m, 1, r); err != nil {
		return err
	}
	prompt, err := m.model.ChatPrompt(messages, variables)
	if errors.Is(err, chat.ErrNoTemplate) {
		return invalid("model", "%q has no chat template; use /v1/completions, or serve an instruction-tuned model", m.name)
	} else if err != nil {
		return blame("messages", err)
	}
	return s.generate(x, m, chatDialect, r, prompt)
}

// readVariables leaves the values as they were written, since a template may print an object's keys in their order.
func readVariables(p *params) map[string]any {
	var members map[string]json.RawMessage
	p.take("chat_template_kwargs", &members)
	variables := map[string]any{}
	for name, raw := range members {
		if variables[name] = raw; string(raw) == "null" {
			variables[name] = nil
		}
	}
	return variables
}

func readMessages(p *params) (messages []models.Message) {
	var list []json.RawMessage
	if p.need("messages", &list); len(list) == 0 {
		p.refuse("messages", "is empty; give at least one")
	}
	for i := 0; i < len(list) && p.err == nil; i++ {
		p.within(fmt.Sprintf("messages[%d]", i), list[i], func(p *params) { messages = append(messages, readMessage(p)) },
			harmless{"tool_calls": {"[]"}, "annotations": nil, "refusal": {`""`}})
	}
	return messages
}

func readMessage(p *params) (m models.Message) {
	switch p.need("role", &m.Role); m.Role {
	case "developer":
		m.Role = "system"
	case "system", "user", "assistant":
	default:
		p.refuse("role", "is %.50q; the supported roles are system, developer, user and assistant", m.Role)
	}
	var name string
	if p.take("name", &name) {
		m.Extra = map[string]any{"name": name}
	}
	var content json.RawMessage
	if p.need("content", &content); json.Unmarshal(content, &m.Content) == nil {
		return m
	}
	var parts []json.RawMessage
	if json.Unmarshal(content, &parts) != nil {
		p.refuse("content", "must be a string or an array of parts")
	}
	texts := make([]string, len(parts))
	for i := 0; i < len(parts) && p.err == nil; i++ {
		p.within(fmt.Sprintf("content[%d]", i), parts[i], func(p *params) {
			var kind string
			if p.need("type", &kind); kind != "text" {
				p.refuse("type", "is %.50q; only text is supported", kind)
			}
			p.need("text", &texts[i])
		}, harmless{"prompt_cache_breakpoint": nil})
	}
	m.Content = strings.Join(texts, "\n")
	return m
}
