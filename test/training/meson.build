with_torch = ['-m', 'tools.with_peer', 'torch']

foreach name, source : {'optimizers': 'optimizer_runs'}
  program = executable(source, source + '.cpp', dependencies: [reel_dep, json_dep], override_options: ['optimization=0'])
  test(
    'training-@0@-peer'.format(name),
    python,
    args: [with_torch, files('check_@0@.py'.format(name)), program],
    workdir: meson.project_source_root(),
    timeout: 120,
  )
endforeach

resumable = executable('resumable', 'resumable.cpp', dependencies: reel_dep, override_options: ['optimization=0'])
test('training-resume', python, args: [files('check_resume.py'), resumable])
