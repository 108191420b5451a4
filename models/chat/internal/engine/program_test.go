package engine

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ingot/ingot/internal/testenv"
)

// try runs a template on a part of the budget.
func try(source string, budget int64) error {
	p, err := Compile(source)
	if err == nil {
		p.budget = budget
		_, err = p.Run(nil, time.Time{})
	}
	return err
}

const (
	forever = "{% for i in range(9999) %}{% for j in range(9999) %}"
	cycle   = "{% set a = namespace() %}{% set a.x = a %}{% set b = namespace() %}{% set b.x = b %}"
	// A list that is small in memory and has 2⁵⁰ leaves.
	tree = "{% set n = namespace(a=[], b=[]) %}{% for i in range(50) %}{% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}"
	long = "{% set s = 'a' * 99999 %}"
)

var runaways = []string{
	forever + "{% endfor %}{% endfor %}",
	"{% set l = range(999) %}{% for i in l %}{% for j in l %}{% for k in l if false %}{% endfor %}{% endfor %}{% endfor %}",
	"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
	"{% macro m(a=m()) %}{% endmacro %}{{ m() }}",
	"{% macro m() %}{% call m() %}{% endcall %}{% endmacro %}{{ m() }}",
	"{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(50) }}",
	"{% set n = namespace(s='a') %}{% for i in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
	"{% set n = namespace(l=[1]) %}{% for i in range(99) %}{% set n.l = n.l + n.l %}{% endfor %}",
	"{{ 'ab' * 9223372036854775807 }}", "{{ [1] * 9999999999 }}", "{{ range(9999999999) }}",
	"{{ 'a\nb'|indent(9999999999) }}", "{{ [[1]]|tojson(indent=9999999999) }}",
	long + "{{ s.replace('a', s) }}", long + "{{ s|join(s) }}", long + "{{ ('é' * 99999).strip(s ~ 'é') }}", long + "{{ ('\n.' * 9999)|indent(s) }}",
	long + "{% for i in range(9999) %}{{ s }}{% endfor %}",
	cycle + "{{ a }}", cycle + "{{ a|tojson }}", cycle + "{{ a == b }}",
	tree + "{{ n.a }}", tree + "{{ n.a == n.b }}", tree + "{{ [n.a, n.b]|sort }}", tree + "{{ raise_exception(n.a) }}",
	"{{ " + strings.Repeat("(", 2000) + " }}", "{{ " + strings.Repeat("not ", 9999) + "1 }}", strings.Repeat("{% if 1 %}", 9999),
	strings.Repeat("a", maxSource+1), "{{ " + strings.Repeat("a", 9999) + " }}",
}

func TestARunawayTemplateMeetsALimit(t *testing.T) {
	for _, source := range runaways {
		const budget = maxWork / 100
		var err error
		size := testenv.Allocated(func() { err = try(source, budget) })
		if err == nil || !strings.Contains(err.Error(), "limit") || size > 16*budget {
			t.Errorf("%.200s: got %v, having allocated %d bytes", source, err, size)
		}
	}
}

func FuzzNoTemplateCausesAFault(f *testing.F) {
	for _, source := range []string{
		"a {%- for k, v in {'a': [1, 2.5]}|items if k %}{{ v[::-1]|tojson(indent=1) ~ k.split('a', 1) }}{% else %}b{% endfor %}",
		"{% macro m(a, b=2) %}{{ a ** b is odd }}{% endmacro %}{% set x | trim %}{{ m(1) }}{% endset %}{% raw %}{{{% endraw %}{# c #}",
		"{{ [{'a': 1}]|selectattr('a', 'in', (1,))|map(attribute='a')|sort|join('\\x41') }}{{ strftime_now('%-d%') }}{{ '{}'.format(-1) }}",
	} {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		err := try(source, maxWork/10_000)
		// An error of the library's parser means that the lowering wrote what it cannot read.
		if _, fault := errors.AsType[runtime.Error](err); fault || err != nil && strings.HasPrefix(err.Error(), "jinja ") {
			t.Fatal(err)
		}
	})
}
