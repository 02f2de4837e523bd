model:
  - input: {shape: [4], type: int64}
    name: x
  - embedding: {vocab_size: 5, size: 3}
  - convolution: {kernels: 2, size: 2, border: valid}
  - recurrent: {size: 2, type: lstm, bidirectional: yes, merge: concat}
  - parallel:
      apply:
        - dense: 2
  - recurrent: {size: 2, sequence: no}
  - repeat: 3
  - expand: 0
  - squeeze: 0
