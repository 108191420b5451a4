package server

import (
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/ingot/ingot/models"
)

// A served is a model under its public name. It has an engine or a gate.
type served struct {
	name   string
	model  *models.Model
	engine *models.Engine // For a language model.
	gate   *gate          // For an embedding model.
}

func serve(name string, model *models.Model, o models.EngineOptions) (m *served, err error) {
	m = &served{name: name, model: model}
	switch {
	case name == "" || !utf8.ValidString(name):
		err = errors.New("a model's name must be UTF-8 and not empty")
	case model.CanEmbed():
		m.gate = newGate(o.WithDefaults())
	default:
		m.engine, err = model.NewEngine(o)
	}
	return m, err
}

func (s *Server) named(name string) (*served, error) {
	var names []string
	for _, m := range s.served {
		if names = append(names, m.name); m.name == name {
			return m, nil
		}
	}
	return nil, &refusal{http.StatusNotFound, "model_not_found", "model", fmt.Sprintf("the model %.200q does not exist; this server has %q", name, names)}
}

// choose returns the model that a request names, which must be of the kind
// wanted. Where there is only one of that kind, the name may be left out.
func (s *Server) choose(p *params, embedding bool) (*served, error) {
	kind := "a language model"
	if embedding {
		kind = "an embedding model"
	}
	var name string
	if p.take("model", &name); p.err != nil {
		return nil, p.err
	}
	if name != "" {
		m, err := s.named(name)
		if err == nil && m.model.CanEmbed() != embedding {
			return nil, invalid("model", "%q is not %s; see /v1/models", name, kind)
		}
		return m, err
	}
	var fit []*served
	for _, m := range s.served {
		if m.model.CanEmbed() == embedding {
			fit = append(fit, m)
		}
	}
	if len(fit) != 1 {
		return nil, invalid("model", "model must name %s; see /v1/models", kind)
	}
	return fit[0], nil
}

// describe gives OpenAI's fields, and what the model is for and how much it reads.
func (s *Server) describe(m *served) object {
	task, context := "completion", m.engine.Options().ContextLength
	if m.model.CanChat() {
		task = "chat"
	} else if m.model.CanEmbed() {
		task, context = "embedding", m.model.ContextLength()
	}
	return object{"id": m.name, "object": "model", "created": s.started.Unix(), "owned_by": "ingot", "task": task, "context_length": context}
}

func (s *Server) listModels(x *exchange) error {
	var list []object
	for _, m := range s.served {
		list = append(list, s.describe(m))
	}
	return x.reply(http.StatusOK, object{"object": "list", "data": list})
}

func (s *Server) showModel(x *exchange) error {
	m, err := s.named(x.request.PathValue("name"))
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, s.describe(m))
}
