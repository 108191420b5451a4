package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ardanlabs/jinja"
)

// tag writes a statement. The library trims the line break, which spares it a
// search through the whole template for text to trim.
func tag(format string, args ...any) string { return "{% " + fmt.Sprintf(format, args...) + " %}\n" }

func output(e string) string { return "{{ print(" + e + ") }}" }

// charged reads an expression by a rule, and makes each evaluation pay for its tokens.
func (p *parser) charged(rule func() string) string {
	before := len(p.tag)
	e := rule()
	return fmt.Sprintf("(at(%d, %d) or %s)", p.line, before-len(p.tag), e)
}

func (p *parser) charge(steps int) string {
	return tag("if at(%d, %d)", p.line, steps) + tag("endif")
}

func (p *parser) whole() string {
	return p.charged(func() string { return p.tuple(p.expression) })
}

func (p *parser) temporary() string {
	p.serial++
	return fmt.Sprint("t", p.serial)
}

func (p *parser) endTag() {
	if len(p.tag) > 0 {
		p.unexpected("the end of the tag")
	}
}

// body lowers all up to a statement among ends, whose keyword it takes and
// returns. With no ends, it reads to the end of the template.
func (p *parser) body(ends ...token) (lowered string, end token) {
	defer descend(&p.blocks)()
	var b strings.Builder
	for p.endTag(); p.rest != ""; p.endTag() {
		text, kind, tokens := p.next()
		if text != "" {
			b.WriteString(output(fmt.Sprintf("at(%d, 1) or %s", p.line, p.constant(jinja.NewString(text)))))
		}
		switch p.tag = tokens; {
		case kind == "{{":
			b.WriteString(output(p.whole()))
		case kind == "{%" && p.at(ends...):
			return b.String(), p.advance()
		case kind == "{%":
			b.WriteString(p.statement())
		}
	}
	if len(ends) > 0 {
		fail("%s is missing", ends[len(ends)-1])
	}
	return b.String(), ""
}

// scope is body for a loop or a macro. It also returns the variables that are set there.
func (p *parser) scope(inLoop bool, ends ...token) (lowered string, end token, assigned []string) {
	defer func(outer map[string]bool, inLoop bool) { p.assigned, p.inLoop = outer, inLoop }(p.assigned, p.inLoop)
	p.assigned, p.inLoop = map[string]bool{}, inLoop
	lowered, end = p.body(ends...)
	return lowered, end, slices.Sorted(maps.Keys(p.assigned))
}

func (p *parser) statement() string {
	switch keyword := p.name(); keyword {
	case "if":
		return p.branches()
	case "for":
		return p.loop()
	case "set":
		return p.set()
	case "macro":
		name := variable(p.name())
		p.assigned[name] = true
		return p.macro(name, p.parameters(), "endmacro")
	case "call":
		name, parameters := p.temporary(), p.parameters()
		call := p.charged(func() string {
			callee := p.name()
			return fmt.Sprintf("call(%s, '%s', %s, %s)", variable(callee), callee, p.arguments(), name)
		})
		return p.macro(name, parameters, "endcall") + output(call)
	case "filter", "generation":
		if keyword == "filter" {
			p.tag = append([]token{"|"}, p.tag...)
		}
		definition, text := p.capture("end" + keyword)
		return definition + output(text)
	case "break", "continue":
		if !p.inLoop {
			fail("%s is outside a loop", keyword)
		}
		return tag("%s", keyword)
	case "include", "import", "from", "extends", "block", "with", "autoescape", "print":
		unsupported("the statement %q", keyword)
	default:
		fail("the statement %.20q is unknown or out of place", keyword)
	}
	return ""
}

func (p *parser) branches() string {
	var b strings.Builder
	for keyword := "if"; keyword != "endif"; {
		ends := []token{"elif", "else", "endif"}
		if keyword == "else" {
			b.WriteString(tag("else"))
			ends = ends[2:]
		} else {
			b.WriteString(tag("%s %s", keyword, p.whole()))
		}
		var body string
		body, keyword = p.body(ends...)
		b.WriteString(body)
	}
	return b.String() + tag("endif")
}

// targets reads the names that a loop or an assignment binds.
func (p *parser) targets() (names []string) {
	bracketed := p.accept("(")
	for more := true; more; more = p.accept(",") {
		names = append(names, variable(p.name()))
	}
	if bracketed {
		p.expect(")")
	}
	return names
}

func bind(names []string, e string) string {
	if len(names) == 1 {
		return tag("set %s = %s", names[0], e)
	}
	var b strings.Builder
	b.WriteString(tag("set parts = unpack(%s, %d)", e, len(names)))
	for i, name := range names {
		b.WriteString(tag("set %s = parts[%d]", name, i))
	}
	return b.String()
}

func (p *parser) loop() string {
	names := p.targets()
	p.expect("in")
	items := "iterate(" + p.charged(func() string { return p.tuple(p.or) }) + ")"
	var before, reset strings.Builder
	if p.accept("if") {
		wanted := p.temporary()
		before.WriteString(tag("macro %s(item)", wanted) + bind(names, "item") + tag("if %s", p.whole()) + "1" + tag("endif") + tag("endmacro"))
		items += " if " + wanted + "(item)"
	}
	if p.at("recursive") {
		unsupported("a recursive loop")
	}
	body, end, assigned := p.scope(true, "else", "endfor")
	// The library carries a variable from one turn to the next. In Jinja each turn starts from the outer value.
	for _, name := range assigned {
		outer := p.temporary()
		before.WriteString(tag("set %s = %s", outer, name))
		reset.WriteString(tag("set %s = %s", name, outer))
	}
	if end == "else" {
		definition, text := p.capture("endfor")
		body += tag("else") + definition + output(text)
	}
	charge := p.charge(4 + len(assigned))
	return charge + before.String() + tag("for item in %s", items) + charge + reset.String() + bind(names, "item") + body + tag("endfor")
}

func (p *parser) set() string {
	names := p.targets()
	if len(names) == 1 && p.accept(".") {
		names[0] += "." + p.name()
	} else {
		for _, name := range names {
			p.assigned[name] = true
		}
	}
	if p.accept("=") {
		return bind(names, p.whole())
	}
	definition, text := p.capture("endset")
	return definition + bind(names, text)
}

// capture makes a macro of a block, and returns with it an expression for its
// text after any filters that are left in the tag.
func (p *parser) capture(end token) (definition, text string) {
	name := p.temporary()
	text = p.charged(func() string { return p.filters(name + "()") })
	return p.macro(name, nil, end), text
}

type parameter struct{ name, otherwise string }

func (p *parser) parameters() (parameters []parameter) {
	if p.accept("(") {
		p.until(")", func() string {
			next := parameter{name: variable(p.name())}
			if p.accept("=") {
				next.otherwise = p.charged(p.expression)
			}
			parameters = append(parameters, next)
			return ""
		})
	}
	return parameters
}

// macro evaluates defaults in the body, since the library would cut one at its first comma.
func (p *parser) macro(name string, parameters []parameter, end token) string {
	var names []string
	var defaults strings.Builder
	for _, q := range parameters {
		if q.otherwise != "" {
			defaults.WriteString(tag("if absent(%s)", q.name) + tag("set %s = %s", q.name, q.otherwise) + tag("endif"))
			q.name += "=absent"
		}
		names = append(names, q.name)
	}
	charge := p.charge(4 + len(names))
	body, _, _ := p.scope(false, end)
	return charge + tag("macro %s(%s)", name, strings.Join(names, ", ")) + charge + defaults.String() + body + tag("endmacro")
}
