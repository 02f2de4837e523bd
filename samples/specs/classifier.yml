# What mnist.yml and cifar10.yml share. They set `name`, `widths` and the data, and may override anything here.
templates:
  stage:
    - convolution: {kernels: "{{ kernels }}", size: [3, 3]}
    - batch_normalization
    - activation: relu
    - pool: {size: [2, 2], strides: 2}

model:
  - input: images
  - for_each:
      items: "{{ widths }}"
      iterate:
        - stage: {kernels: "{{ item }}"}
  - flatten
  - dropout: 0.2
  - dense: 10
  - activation: softmax
  - output: labels

loss:
  - {target: labels, name: categorical_crossentropy}

train:
  provider: {batch_size: 64}
  optimizer: {name: adam, learning_rate: 0.002, decay: 0.001}
  log: "runs/{{ name }}"
  checkpoint: "runs/{{ name }}/checkpoint.safetensors"
  weights: {last: "runs/{{ name }}/last.safetensors"}

test:
  provider: {batch_size: 250}

evaluate:
  provider: {batch_size: 250}
  destination: "runs/{{ name }}/results.csv"
