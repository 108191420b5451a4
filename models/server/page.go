package server

import (
	_ "embed"
	"net/http"
)

var (
	//go:embed page/index.html
	pageHTML []byte
	//go:embed page/chat.js
	pageScript []byte
	//go:embed page/chat.css
	pageStyle []byte
)

// pagePolicy allows nothing inline or from elsewhere, and no string to be made into markup.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (s *Server) routePage() {
	file := func(path, kind string, content []byte) {
		s.route(http.MethodGet, path, func(x *exchange) error {
			x.writer.Header().Set("Content-Type", kind+"; charset=utf-8")
			x.writer.Header().Set("Content-Security-Policy", pagePolicy)
			return x.write(content)
		})
	}
	file("/{$}", "text/html", pageHTML)
	file("/chat.js", "text/javascript", pageScript)
	file("/chat.css", "text/css", pageStyle)
}
