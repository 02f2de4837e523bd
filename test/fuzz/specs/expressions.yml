settings:
  a: &a {n: 3, list: [4, 2, 8], name: x/y.z}
  b: {<<: *a, on: yes, rate: !!float 1e-3}
  c: "{{ a.n ** 2 // 2 % 5 + a.list[-1] * (a.list | length) - 1 / 4 }}"
  d: "{{ (a.list + [1] * 2) | sort | join(',') | upper ~ (a.name | splitext | first | basename) }}"
  e: "{{ {'k': a.list | max} | combine(1 | as_dict('j')) if 'x' in a.name and not (a.n is even) else none }}"
  f: "[{{ z | default('2') | int }}, {{ (a.n >= 2) | ternary(range(1, 3) | last, 0.5 | round) }}]"
templates:
  block:
    - dense: "{{ size }}"
      tag: last
    - activation: {name: elu, alpha: 0.5}
model:
  - input: {shape: ["{{ a.n }}"]}
    name: x
  - for:
      range: "{{ a.n }}"
      with_index: i
      iterate:
        - block: {size: "{{ i + 1 }}"}
          when: "{{ i != 1 }}"
  - for_each:
      items: "{{ a.list }}"
      iterate:
        - dense: "{{ item }}"
          oldest: first
  - assert: "{{ layers | length > 2 }}"
  - merge: concat
    inputs: [last, "{{ oldest.first }}"]
