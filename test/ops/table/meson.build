table_files = files(
  'activations.cpp',
  'arithmetic.cpp',
  'compare.cpp',
  'conversion.cpp',
  'creation.cpp',
  'losses.cpp',
  'math.cpp',
  'matmul.cpp',
  'random.cpp',
  'reduce.cpp',
  'shape.cpp',
  'softmax.cpp',
)
