package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
)

// A parser reads Jinja's grammar. Each rule returns its lowered text.
type parser struct {
	lexer
	tag       []token // what is left of the current one
	constants []value // They pass the library's lexer by.
	brackets  int
	blocks    int
	inLoop    bool
	assigned  map[string]bool // the variables set in the innermost scope
	serial    int
}

func (p *parser) peek(ahead int) token {
	if ahead < len(p.tag) {
		return p.tag[ahead]
	}
	return ""
}

func (p *parser) advance() token {
	t := p.peek(0)
	p.tag = p.tag[min(1, len(p.tag)):]
	return t
}

func (p *parser) at(tokens ...token) bool { return slices.Contains(tokens, p.peek(0)) }

func (p *parser) accept(t token) bool { return p.at(t) && p.advance() == t }

func (p *parser) expect(t token) {
	if !p.accept(t) {
		p.unexpected(t)
	}
}

func (p *parser) unexpected(want string) {
	if len(p.tag) == 0 {
		fail("expected %s, found the end of the tag", want)
	}
	fail("expected %s, found %.20q", want, p.peek(0))
}

func (p *parser) name() string {
	if !isName(p.peek(0)) {
		p.unexpected("a name")
	}
	return p.advance()
}

// until reads items, with commas between them, up to and including end.
func (p *parser) until(end token, item func() string) (items []string) {
	for !p.accept(end) {
		if items = append(items, item()); !p.at(end) && !p.accept(",") {
			p.unexpected(end)
		}
	}
	return items
}

func (p *parser) constant(v value) string {
	p.constants = append(p.constants, v)
	return fmt.Sprintf("constants[%d]", len(p.constants)-1)
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

// tuple reads one item, or several with commas between them.
func (p *parser) tuple(item func() string) string {
	items := []string{item()}
	if !p.at(",") {
		return items[0]
	}
	for p.accept(",") && !p.at("", ")") {
		items = append(items, item())
	}
	return list(items)
}

func (p *parser) expression() string {
	defer descend(&p.brackets)()
	e := p.or()
	for p.accept("if") {
		e += " if " + p.or()
		if p.accept("else") {
			e += " else " + p.expression()
		}
		e = "(" + e + ")"
	}
	return e
}

func (p *parser) or() string  { return p.logic("or", p.and) }
func (p *parser) and() string { return p.logic("and", p.not) }

func (p *parser) logic(operator token, operand func() string) string {
	e := operand()
	for p.accept(operator) {
		e = "(" + e + " " + operator + " " + operand() + ")"
	}
	return e
}

func (p *parser) not() string {
	if p.accept("not") {
		return "(not " + p.not() + ")"
	}
	chain := []string{p.arithmetic(0)}
	for p.at("==", "!=", "<", "<=", ">", ">=", "in") || p.at("not") && p.peek(1) == "in" {
		operator := p.advance()
		if operator == "not" {
			operator += " " + p.advance()
		}
		chain = append(chain, "'"+operator+"'", p.arithmetic(0))
	}
	if len(chain) == 1 {
		return chain[0]
	}
	return "compare(" + strings.Join(chain, ", ") + ")"
}

// levels are the arithmetic operators, the loosest first. All group from the left.
var levels = [][]token{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) arithmetic(level int) string {
	if level == len(levels) {
		return p.filters(p.signed())
	}
	e := p.arithmetic(level + 1)
	for p.at(levels[level]...) {
		e = fmt.Sprintf("operate('%s', %s, %s)", p.advance(), e, p.arithmetic(level+1))
	}
	return e
}

func (p *parser) signed() string {
	if p.at("-", "+") {
		return fmt.Sprintf("operate('%s', 0, %s)", p.advance(), p.signed())
	}
	return p.postfix()
}

// filters applies any filters and tests that follow e.
func (p *parser) filters(e string) string {
	for {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		default:
			return e
		}
	}
}

func (p *parser) filter(e string) string {
	return fmt.Sprintf("filter(%s, '%s', %s)", e, p.name(), p.arguments())
}

func (p *parser) test(e string) string {
	if p.accept("not") {
		return "(not " + p.test(e) + ")"
	}
	name, next := p.name(), p.peek(0)
	if (isName(next) || isString(next) || isNumber(next) || p.at("[", "{")) && !p.at("else", "or", "and") {
		return fmt.Sprintf("test(%s, '%s', [%s], {})", e, name, p.postfix())
	}
	return fmt.Sprintf("test(%s, '%s', %s)", e, name, p.arguments())
}

// arguments reads any in brackets as a list and a dictionary, which keeps their order.
func (p *parser) arguments() string {
	var positional, named, spread []string
	if p.accept("(") {
		p.until(")", func() string {
			switch {
			case p.at("*"):
				unsupported("* in a call")
			case p.accept("**"):
				spread = append(spread, p.expression())
			case p.peek(1) == "=":
				name := p.name()
				p.advance()
				named = append(named, "'"+name+"': "+p.expression())
			default:
				positional = append(positional, p.expression())
			}
			return ""
		})
	}
	dictionary := "{" + strings.Join(named, ", ") + " }"
	if spread != nil {
		dictionary = "merge(" + dictionary + ", " + strings.Join(spread, ", ") + ")"
	}
	return list(positional) + ", " + dictionary
}

func (p *parser) postfix() string {
	name := p.peek(0) // for errors
	e := p.primary()
	if !isName(name) {
		name = "the value"
	}
	for {
		switch {
		case p.at("("):
			e = fmt.Sprintf("call(%s, '%s', %s)", e, name, p.arguments())
		case p.accept("["):
			e = p.subscript(e)
		case !p.accept("."):
			return e
		case isNumber(p.peek(0)):
			for index := range strings.SplitSeq(p.advance(), ".") { // x.0.1 is no fraction.
				e = "get(" + e + ", " + p.number(index) + ")"
			}
		case p.peek(1) == "(":
			e = fmt.Sprintf("method(%s, '%s', %s)", e, p.name(), p.arguments())
		default:
			e = "get(" + e + ", '" + p.name() + "')"
		}
	}
}

func (p *parser) subscript(e string) string {
	bounds, colons := [3]string{"none", "none", "none"}, 0
	for ; ; colons++ {
		if !p.at(":") && (colons == 0 || !p.at("]")) {
			bounds[colons] = p.expression()
		}
		if colons == 2 || !p.accept(":") {
			break
		}
	}
	if p.expect("]"); colons == 0 {
		return "get(" + e + ", " + bounds[0] + ")"
	}
	return "slice(" + e + ", " + strings.Join(bounds[:], ", ") + ")"
}

func (p *parser) primary() string {
	switch t := p.peek(0); {
	case p.at("true", "True", "false", "False", "none", "None"):
		return p.advance()
	case isName(t):
		return variable(p.advance())
	case isNumber(t):
		return p.number(p.advance())
	case isString(t):
		var text strings.Builder
		for isString(p.peek(0)) {
			text.WriteString(unquote(p.advance()))
		}
		return p.constant(jinja.NewString(text.String()))
	case p.accept("["):
		return list(p.until("]", p.expression))
	case p.accept("{"):
		return "{" + strings.Join(p.until("}", func() string {
			key := p.expression()
			p.expect(":")
			return "key(" + key + "): " + p.expression()
		}), ", ") + " }"
	case !p.accept("("):
		p.unexpected("a value")
	case p.accept(")"):
		return "[]"
	}
	e := p.tuple(p.expression)
	p.expect(")")
	return e
}

func (p *parser) number(t token) string {
	t = strings.ReplaceAll(t, "_", "")
	if n, err := strconv.ParseInt(t, 10, 64); err == nil {
		return p.constant(jinja.NewInt(n))
	}
	x, err := strconv.ParseFloat(t, 64)
	if err != nil || !strings.ContainsAny(t, ".eE") {
		unsupported("the number %.30s, beyond 64 bits", t)
	}
	return p.constant(jinja.NewFloat(x))
}
