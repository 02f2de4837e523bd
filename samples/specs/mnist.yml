# reel train samples/specs/mnist.yml --set settings.data=FOLDER
include: classifier.yml

settings:
  name: mnist
  data: data/mnist
  widths: [16, 32]

train:
  data:
    - mnist:
        images: {path: "{{ data }}/train-images-idx3-ubyte.gz"}
        labels: {path: "{{ data }}/train-labels-idx1-ubyte.gz"}
  epochs: 2

test: &test
  data:
    - mnist:
        images: {path: "{{ data }}/t10k-images-idx3-ubyte.gz"}
        labels: {path: "{{ data }}/t10k-labels-idx1-ubyte.gz"}

evaluate: *test
