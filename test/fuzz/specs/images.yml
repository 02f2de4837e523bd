model:
  - input: {shape: [6, 6, 2]}
    name: x
  - convolution: {kernels: 2, size: [3, 3], strides: [1, 1], border: same}
    name: c
  - batch_normalization: {axis: -1}
    freeze: yes
  - reuse: {target: c}
  - merge: {mode: add}
    inputs: [x, c]
    sink: yes
  - pool: {size: [2, 2], strides: 2, type: average, border: same}
  - pool: {size: [2, 2], type: max}
  - transpose: {axes: [1, 0, 2]}
  - dropout: 0.5
  - flatten:
  - dense: [3, 2]
  - activation: softmax
  - output: y
