package chat

import "strings"

// constructs are small templates that must give transformers' text, or fail where it does.
var constructs = append([]string{
	"a\n  {% if true %}\n  b\n  {% endif %}\nc\n\n", "a\r\n{% if 1 %}\r\nb\rc{% endif %}\r\n", "  {# note #}\n  {{ 1 }}\n\u00a0{% if 1 %} {% endif %}",
	"a {{ 1 }}{{- 2 -}}{{ 3 }} b", "a\n {{ 1 }}{% if 1 %}{{ 2 }}\nb{% endif %}", "a\n  {%+ if 1 +%}\nb \n{#- x -#}\n c{# y +#}\n{% endif %}",
	"{% if 1 %}\n  {% if 1 %}x{% endif %}  {% endif %}\n", "  {% raw %}\n{{ it's }} {% if %}\n  {% endraw %}\nb", "a {%- raw -%} b {%- endraw -%} c",
	"{{ 'a\\\nb' }}{{ 'c\nd' }}",
}, strings.Split(strings.TrimSpace(`
{{ 'a\r\t\x41\u00e9\U0001F600\101\0\q\\n' "it's" '\'\"' }} {{ '}}' }}{{ "%}" }} { } %} }}
{{ {'a': {'b': 1}}}} {{ none }} {{ nothing }} {{ null }} {{ true }} {{ [1, 2.0, 'a', "b'", none, False, nothing, '\n\x7f\xa0é\u200b'] }}
{{ 1e3 }} {{ 1.5e-7 }} {{ 1e16 }} {{ 123456789.125 }} {{ 1_000 }} {{ 0.0001 }} {{ [[1, 2]].0.1 }}
{{ -7 // 2 }} {{ -7 % 3 }} {{ 7 % -3 }} {{ 7 / 2 }} {{ 4 / 2 }} {{ 2 ** 3 ** 2 }} {{ 2 ** -1 }} {{ 7.5 // 2 }} {{ true + 1 }} {{ 1 - -1 }}
{{ 2 * 3 ~ 4 }} {{ 'a' + 1 ~ 2 }} {{ -1 | abs }} {{ 'ab' * 2 }}{{ 2 * 'c' }}{{ 'd' * -1 }} {{ [1] * 2 + [3] }} {{ none ~ nothing ~ 1.0 }}
{{ 1 < 2 < 2 }} {{ '10' < '9' }} {{ 1 == 1.0 == true }} {{ [1, 2] < [1, 3] }} {{ 2 >= 2 }} {{ 2 <= 1 }} {{ 3 > 2 }} {{ {'a': 1} == {'a': 1.0} }} {{ nothing == none }}
{{ 'a' in 'cab' }} {{ 1 not in [1.0] }} {{ 'a' in {'a': 0} }} {{ 'a' in nothing }} {{ none in {} }} {{ not 1 in [2] }} {{ 'a' in ('a', 'b') }}
{{ 0 or '' or 'c' }} {{ 1 and [] }} {{ 1 if 0 }}|{{ 1 if 0 else 2 if 0 else 3 }} {{ 1 + 1 is odd }} {{ 'a' == 'a' is string }}
{% for v in [none, nothing, true, 1, 1.5, 's', [], {}] %}{{ v is iterable }}{{ v is sequence }}{{ v is mapping }}{{ v is number }}{{ v is integer }}{{ v is float }}{{ v is boolean }}{{ v is true }}{{ v is false }}{{ v is not none }}{{ v is callable }} {% endfor %}
{{ 6 is divisibleby 3 }} {{ 1 is eq 1 }} {{ 1 is in [1] }} {{ 2 is gt(3) }} {{ 1 is sameas true }} {{ false is sameas false }} {{ messages is sameas messages }} {{ 2 is even }}
{% set s = 'añb€c' %}{{ s[1] }} {{ s[-2] }} {{ s[9] }} {{ s[1:-1] }} {{ s[::-1] }} {{ s[none:2] }} {{ s[4:1] }} {{ s[-99:99:2] }} {{ s[3:-99:-2] }} {{ s|length }} {{ s.find('€') }} {{ s.rfind('z') }} {{ s|first }}{{ s|last }} {{ s|list }}
{{ [1, 2, 3][5:] }} {{ [1, 2, 3][:-1] }} {{ [][::-1] }} {{ [1]['a'] }} {{ [1, 2][99999999999::-1] }} {{ {1: 'a'}[1] }} {{ none.x }} {{ [1, 2]|reverse|list }} {{ {'a': 1}|first }} {{ []|last }}
{{ '\x1c\u00a0a\u3000\n'.strip() }}|{{ '\u2003a '.lstrip() }}|{{ 'xaxy'.rstrip('xy') }}|{{ 'xax'|trim('x') }}|{{ none|trim }}|{{ ' a '.strip(none) }}
{{ 'a,b,,c'.split(',') }} {{ 'a,b,c'.split(',', 1) }} {{ 'a,b,c'.rsplit(',', maxsplit=1) }} {{ ' a  b '.split() }} {{ ''.split('x') }} {{ '-'.join(['a', 'b']) }} {{ 'aaa'.count('aa') }}
{{ 'abc'.startswith(('x', 'a')) }} {{ 'abc'.endswith('b') }} {{ 'aaa'.replace('a', 'b', 2) }} {{ 'ab'|replace('', '-') }} {{ '<{}|{}>'.format(1, 'b') }}
{{ 'straße'|upper }} {{ 'ΟΔΟΣ É'.lower() }} {{ "it's a-b_c DE".title() }} {{ "it's a-b_c DE"|title }} {{ 'hELLO wORLD'|capitalize }}
{% set d = {'b': 1, 'A': 2, 'a': 3} %}{{ d.keys()|list }} {{ d.values()|list }} {{ d.get('z') }} {{ d.get('z', 4) }} {{ d.get('b') }} {{ d|list }} {{ d|length }}{% for k, v in d|dictsort %} {{ k }}{{ v }}{% endfor %}{% for (k, v) in d|dictsort(by='value', reverse=true) %} {{ k }}{% endfor %}
{{ dict(z=1, y=2, x=3, w=4)|tojson }} {{ dict({'a': 1}, b=2) }} {{ dict([['k', 1]], j=0, **{'l': 2}) }} {{ nothing|items|list }} {{ nothing|length }} {{ nothing|list }}
{% set v = {'z': [1, 2.0, none, true, {}, []], 'a': '<é😀\u2028"\\\b\x01\x7f>'} %}{{ v|tojson }} {{ v|tojson(indent=2) }} {{ v|tojson(ensure_ascii=true, sort_keys=true, separators=(',', ':')) }} {{ v|tojson(indent=0) }} {{ v|tojson(indent='\t')|safe }}
{{ nothing|default('a') }} {{ none|default('a') }} {{ ''|d('a', true) }} {{ 0|default(boolean=1, default_value=2) }} {{ nothing|default }} {{ nothing|default(nothing) is defined }}
{{ ' 12 '|int }} {{ '1.9'|int }} {{ '12abc'|int }} {{ 'x'|int(7) }} {{ none|int }} {{ '2'|float }} {{ 'x'|float }} {{ 1|string + 'a' }} {{ -2.5|abs }}
{{ 'a\n\nb\n'|indent }}|{{ 'a\n\nb'|indent(1, true, true) }}|{{ 'a\nb'|indent('> ', first=true) }}
{{ ['b', 'A', 'a', 'C']|sort }} {{ ['b', 'A', 'a']|sort(reverse=true) }} {{ ['b', 'C']|sort(case_sensitive=true) }} {{ ['a', 'A', 1, 1.0, '1']|unique|list }} {{ [1, 3, 2]|max }} {{ ['b', 'C']|min }} {{ []|max }} {{ [1, 2.5]|sum }}
{% set l = [{'n': 2, 'p': [5]}, {'n': 0, 'p': [6]}] %}{{ l|sort(attribute='n')|join(',', attribute='p.0') }} {{ l|selectattr('n')|list }} {{ l|map(attribute='q', default=1)|list }} {{ l|sum(attribute='n') }} {{ [' a']|map('trim')|map('replace', 'a', 'b')|list }} {{ [0, 1, 2]|select|list }} {{ [1, 2]|reject('odd')|list }} {{ none|selectattr('a')|list }}
{% set x = 0 %}{% for i in range(3) %}{{ x }}{% set x = x + 1 %}{{ x }}{% if i == 0 %}{% set y = 1 %}{% endif %}{{ y }};{% endfor %}{{ x }}{{ i }}
{% for i in range(10, 0, -3) if i != 7 %}{{ i }}:{{ loop.index }}/{{ loop.length }}{{ loop.revindex0 }}{{ loop.previtem }}{{ loop.nextitem }}{{ loop.cycle('a', 'b') }}{% for j in 'xy' %}{{ loop.index }}{% endfor %}{{ loop.last }} {% endfor %}
{% for i in [] %}a{% else %}b{% set z = 1 %}{% endfor %}{{ z }}{% for i in 1, 2, 3, 4 %}{% if i == 1 %}{% continue %}{% elif i == 3 %}{% break %}{% endif %}{{ i }}{% endfor %}
{% for a, b, c in ['xyz', [1, 2, 3]] if a != 1 %}{{ c }}{{ b }}{% endfor %}{% set p, q = 1, 2 %}{% set p, q = q, p %}{{ p }}{{ q }}
{% macro m(a, b=[1, 2], c='x, y)') %}{{ a }}{{ b }}{{ c }}{% endmacro %}{{ m(0) }} {{ m(1, c=2) }} {{ m(b=nothing) }} {{ m(1)|length }}
{% macro down(n) %}{{ n }}{% if n %}{{ down(n - 1) }}{% endif %}{% endmacro %}{{ down(20) }}
{% macro wrap(t) %}<{{ t }}{{ caller(2) }}>{% endmacro %}{% call(n) wrap('a') %}{{ n }}!{% endcall %}
{% set ns = namespace(a=1) %}{% set ns.a | upper %}x{% set inner = 1 %}{% endset %}{{ ns.a }}{{ inner }}{% filter replace('a', 'b')|upper %}aa{% endfilter %}{% for m in messages %}{% generation %}{{ m.role }}{% endgeneration %}{% endfor %}
{% set j = joiner() %}{% set c = cycler(1, 2) %}{% for i in range(3) %}{{ j() }}{{ c.next() }}{% endfor %}
{{ strftime_now('%Y-%m-%d %H:%M:%S, 1 Monday 2006: %a %A %b %B %-d %e %I%p %j %y %F %c %%Y%Z') }}
{% set print = 1 %}{% set constants = 2 %}{% set item = 3 %}{% for get in [4] %}{{ print }}{{ constants }}{{ item }}{{ get }}{% endfor %}
{{ tools }} {{ documents }} {{ add_generation_prompt }} {{ bos_token }} {{ mask_token is defined }} {{ messages }}
{% if false %}{{ 1|no_such_filter }}{% endif %}ok
{{ raise_exception('no: ' ~ 1) }}
{% macro m() %}{{ raise_exception('from within') }}{% endmacro %}{{ [1][m():] }}
{{ 'a' + none }}
{{ 'a' + nothing }}
{{ 'a' + 1 }}
{{ nothing.a }}
{{ nothing() }}
{{ nothing|tojson }}
{{ none|length }}
{{ 1 in 'a' }}
{{ 1 < 'a' }}
{{ 1 % 0 }}
{{ [1][::0] }}
{{ range(100001)|length }}
{{ messages.append(1) }}
{{ 'a'.split('') }}
{% for i in none %}{% endfor %}
{% set a, b = [1] %}
{% if 1 %}
{% endif %}
{% break %}
{% if 1 %}{% else %}{% else %}{% endif %}
{{ }}
{{ 1 2 }}
{{ [1 2] }}
{{ a $ }}
{{ 'a }}
{{ a[] }}
{# a
{% raw %}a
`), "\n")...)
