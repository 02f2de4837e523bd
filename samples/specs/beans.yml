# reel train samples/specs/beans.yml
# The table is made up: three varieties of bean, whose sizes are drawn from normal distributions.
settings:
  table: &table
    path: "{{ filename | dirname }}/beans.csv"
    label: variety
    categories: [soil]
    ignore: [id]
    missing: mean

model:
  - input: features
  - input: soil
  - merge: concat
    inputs: [features, soil]
  - dense: 16
  - activation: relu
  - dense: 3
  - activation: softmax
    name: labels

loss:
  - {target: labels, name: categorical_crossentropy}

train:
  data:
    - csv: {<<: *table, split: [0, 0.8]}
  provider: {batch_size: 16}
  optimizer: {name: adam, learning_rate: 0.01}
  epochs: 15
  weights: {last: runs/beans/last.safetensors}

test: &test
  data:
    - csv: {<<: *table, split: [0.8, 1]}

evaluate:
  <<: *test
  destination: runs/beans/results.csv
