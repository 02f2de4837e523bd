# Only reel's side, so that it is built and linted; ./dev bench-ops builds the programs that it runs.
foreach family : [
  'activations',
  'creation',
  'elementwise',
  'index',
  'losses',
  'math',
  'matmul',
  'products',
  'reduce',
  'shape',
]
  executable(family, family + '.cpp', dependencies: reel_dep, override_options: ['optimization=0'])
endforeach
