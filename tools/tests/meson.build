python = find_program('python3')

# A Catch2 program that passes, fails, skips and crashes on request.
outcomes = executable('outcomes', 'outcomes.cpp', dependencies: catch2_dep)

foreach name : ['compare', 'conformance', 'install', 'layering', 'manual', 'mnist_data', 'run_tests']
  test(
    'tools-' + name,
    python,
    args: ['-m', 'unittest', '--buffer', 'tools.tests.test_' + name],
    workdir: meson.project_source_root(),
    env: {'OUTCOMES_PROGRAM': outcomes.full_path()},
    depends: name == 'run_tests' ? [outcomes] : [],
  )
endforeach
