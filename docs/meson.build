examples = custom_target(
  input: files(
    '../README.md',
    'arrays.md',
    'attention.md',
    'autograd.md',
    'checkpoints.md',
    'convolution.md',
    'csv.md',
    'cuda.md',
    'data.md',
    'graphs.md',
    'layers.md',
    'models.md',
    'onnx.md',
    'ops.md',
    'profiling.md',
    'recurrent.md',
    'saved-graphs.md',
    'tensorboard.md',
    'tensors.md',
    'tfrecord.md',
    'tracing.md',
    'training.md',
  ) + (with_images ? files('images.md') : []) + (with_mpi ? files('distributed.md') : []),
  output: 'examples.cpp',
  command: [find_program('python3'), files('../tools/doc_examples.py'), '@OUTPUT@', '@INPUT@'],
)
test(
  'doc-examples',
  executable(
    'doc-examples',
    examples,
    dependencies: [reel_dep, reel_images_dep, xtensor_dep, mpi_dep],
    # Examples name results to show their types.
    cpp_args: ['-Wno-unused-variable', '-Wno-unused-but-set-variable'],
    override_options: ['optimization=0'],
  ),
)

c_example = custom_target(
  input: 'c-api.md',
  output: 'example.c',
  command: [find_program('python3'), files('../tools/doc_examples.py'), '@OUTPUT@', '@INPUT@'],
)
test('doc-example-c', executable('doc-example-c', c_example, dependencies: reel_c_dep, override_options: ['c_std=c99']))
