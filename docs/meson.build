doc_examples = {
  'command': [find_program('python3'), '-m', 'tools.doc_examples', '@OUTPUT@', '@INPUT@'],
  'env': {'PYTHONPATH': meson.project_source_root()},
  'depend_files': files('../tools/doc_examples.py', '../tools/markdown.py'),
}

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
    'from-pytorch.md',
    'from-tensorflow.md',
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
  kwargs: doc_examples,
)
test(
  'doc-examples',
  executable(
    'doc-examples',
    examples,
    dependencies: [reel_dep, reel_images_dep, xtensor_dep, mpi_dep],
    # Examples name results to show their types, and those in tables drop them.
    cpp_args: ['-Wno-unused-variable', '-Wno-unused-but-set-variable', '-Wno-unused-result', '-Wno-unused-value', '-Wno-unused-local-typedefs'],
    override_options: ['optimization=0'],
  ),
)

c_example = custom_target(
  input: 'c-api.md',
  output: 'example.c',
  kwargs: doc_examples,
)
test('doc-example-c', executable('doc-example-c', c_example, dependencies: reel_c_dep, override_options: ['c_std=c99']))
