package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/ingot/ingot/models"
)

// A refusal is an error as a client is told it.
type refusal struct {
	status  int
	code    string // For programs.
	param   string // The parameter at fault, if there is one.
	message string
}

func (r *refusal) Error() string { return r.message }

func invalid(param, format string, args ...any) error {
	return &refusal{http.StatusBadRequest, "invalid_value", param, fmt.Sprintf(format, args...)}
}

func unsupported(param, format string, args ...any) error {
	return &refusal{http.StatusBadRequest, "unsupported_parameter", param, fmt.Sprintf(format, args...)}
}

// blame puts an error down to a parameter, unless it is about the server's state.
func blame(param string, err error) error {
	switch {
	case errors.Is(err, models.ErrBusy), errors.Is(err, models.ErrClosed):
		return err
	case errors.Is(err, models.ErrPromptTooLong):
		return &refusal{http.StatusBadRequest, "context_length_exceeded", param, err.Error()}
	}
	return invalid(param, "%v", err)
}

func refusalFor(err error) *refusal {
	switch r, ok := errors.AsType[*refusal](err); {
	case ok:
		return r
	case errors.Is(err, models.ErrBusy):
		return &refusal{http.StatusTooManyRequests, "rate_limit_exceeded", "", err.Error()}
	case errors.Is(err, models.ErrClosed):
		return &refusal{http.StatusServiceUnavailable, "shutting_down", "", "the server is shutting down"}
	}
	return &refusal{http.StatusInternalServerError, "internal_error", "", err.Error()}
}

func (r *refusal) body() object {
	kind := "invalid_request_error"
	if r.status == http.StatusTooManyRequests {
		kind = "rate_limit_error"
	} else if r.status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": r.message, "type": kind, "param": orNull(r.param), "code": r.code}}
}

func orNull[Text ~string](text Text) any {
	if text == "" {
		return nil
	}
	return text
}
