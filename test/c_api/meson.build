test(
  'c-api',
  executable(
    'test-c-api',
    files('graphs.cpp', 'ops.cpp', 'tensors.cpp'),
    dependencies: [reel_dep, dlpack_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)
test(
  'c-api-dlpack',
  find_program('python3'),
  args: [with_torch, files('check_dlpack.py'), reel_c_lib],
  workdir: meson.project_source_root(),
)
