test(
  'onnx',
  executable('test-onnx', 'refusals.cpp', dependencies: [reel_dep, catch2_dep], override_options: ['optimization=0']),
)

onnx_cases = executable(
  'onnx-cases',
  files('main.cpp', 'models.cpp', 'rows.cpp'),
  dependencies: [op_table_dep, json_dep],
  override_options: ['optimization=0'],
)
test(
  'onnx-peer',
  python,
  args: ['-m', 'tools.with_peer', 'onnx', files('check.py'), onnx_cases],
  workdir: meson.project_source_root(),
  timeout: 120,
)
