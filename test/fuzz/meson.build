fuzz_targets = static_library(
  'fuzz_targets',
  'targets.cpp',
  dependencies: reel_dep,
  cpp_args: '-DREEL_SOURCES="@0@"'.format(meson.project_source_root()),
  override_options: ['optimization=0'],
  build_by_default: false,
)
fuzz_program = {
  'dependencies': [op_table_dep, yaml_dep],
  'link_with': fuzz_targets,
  'objects': library_objects + [reel_command.extract_objects(spec_sources)],
  'override_options': ['optimization=0'],
}

test('fuzz-seeds', executable('fuzz-seeds', 'seeds.cpp', kwargs: fuzz_program))
# Only Clang links this one; see tools/checks/fuzz.py.
executable('fuzzer', 'libfuzzer.cpp', link_args: '-fsanitize=fuzzer', build_by_default: false, kwargs: fuzz_program)
