test(
  'data-images-ops',
  executable(
    'test-data-images-ops',
    'ops.cpp',
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)

if not with_images
  foreach name : ['data-images-folder', 'data-images-peer']
    test(name, python, args: ['-c', 'print("needs libpng and libjpeg-turbo"); raise SystemExit(77)'])
  endforeach
  subdir_done()
endif

test(
  'data-images-folder',
  executable(
    'test-data-images-folder',
    'folder.cpp',
    dependencies: [reel_images_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)

images_convert = executable('images-convert', 'convert.cpp', dependencies: reel_images_dep, override_options: ['optimization=0'])
test(
  'data-images-peer',
  python,
  args: [with_tensorflow, files('check.py'), images_convert],
  workdir: meson.project_source_root(),
  timeout: 120,
)
