# reel train samples/specs/cifar10.yml --set settings.data=FOLDER
# The folder holds the binary release: data_batch_1.bin and so on.
include: classifier.yml

settings:
  name: cifar10
  data: data/cifar10
  widths: [32, 64, 128]

train:
  data:
    - cifar: {path: "{{ data }}", parts: [1, 2, 3, 4]}
  epochs: 8

validate:
  data:
    - cifar: {path: "{{ data }}", parts: 5}
  provider: {batch_size: 250}
  weights: runs/cifar10/best.safetensors

test: &test
  data:
    - cifar: {path: "{{ data }}", parts: test}

evaluate: *test
