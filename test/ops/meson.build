subdir('table')

op_harness = static_library(
  'op_harness',
  files(
    'harness/arguments.cpp',
    'harness/device.cpp',
    'harness/differences.cpp',
    'harness/draw.cpp',
    'harness/export.cpp',
    'harness/gradients.cpp',
    'harness/invariance.cpp',
    'harness/properties.cpp',
    'harness/row.cpp',
  ),
  dependencies: reel_dep,
  build_by_default: false,
)
op_rows = static_library(
  'op_rows',
  table_files,
  dependencies: reel_dep,
  override_options: ['optimization=0'],
  build_by_default: false,
)
op_harness_dep = declare_dependency(link_with: [op_harness, test_support], dependencies: reel_dep)
# Whole, because nothing refers to the rows: they add themselves.
op_table_dep = declare_dependency(link_whole: op_rows, dependencies: op_harness_dep)

op_table = executable('op-table', 'harness/main.cpp', dependencies: op_table_dep)
op_faults = executable(
  'op-faults',
  files('faults.cpp', 'harness/main.cpp'),
  dependencies: op_harness_dep,
  override_options: ['optimization=0'],
)

python = find_program('python3')
foreach name, command : {'op-conformance': [op_table], 'op-faults': [op_faults, '--faults']}
  test(
    name,
    python,
    args: ['-m', 'tools.conformance.launch', '--verbose', command[0].full_path(), command.get(1, [])],
    workdir: meson.project_source_root(),
    depends: command[0],
    protocol: 'tap',
    timeout: 180,
  )
endforeach

test(
  'op-coverage',
  python,
  args: ['-m', 'tools.conformance.coverage', op_table.full_path()],
  workdir: meson.project_source_root(),
  depends: op_table,
)

test(
  'op-properties',
  executable('test-op-properties', 'properties.cpp', 'traced.cpp', dependencies: [op_table_dep, catch2_dep]),
  timeout: 120,
)

test(
  'ops',
  executable(
    'test-ops',
    files(
      'draws.cpp',
      'dtypes.cpp',
      'elementwise.cpp',
      'errors.cpp',
      'grids.cpp',
      'indexing.cpp',
      'large_copies.cpp',
      'losses.cpp',
      'numerics.cpp',
      'products.cpp',
      'rearranging.cpp',
      'reductions.cpp',
    ),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)
