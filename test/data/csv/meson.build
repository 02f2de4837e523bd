test(
  'data-csv',
  executable(
    'test-data-csv',
    files('columns.cpp', 'dialects.cpp', 'lines.cpp'),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)

csv_dump = executable('csv-dump', 'dump.cpp', dependencies: [reel_dep, json_dep], override_options: ['optimization=0'])
test('data-csv-peer', python, args: [with_tensorflow, files('check.py'), csv_dump], workdir: meson.project_source_root())
