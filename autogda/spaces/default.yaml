# The default search space. docs/search-space.md explains the format.
# Steps that do not suit the graph or the task, or that the time limit does not afford, are left out.

features:
  tfidf:
  normalize: {order: [2, 1]}
  # A pipeline takes at most one step from each group.
  one_of:
    - [standardize, quantile]
    - [drop_constant, important, compress]
    - [adjacency, spectral, walks, pretrained]
  important: {share: [0.2, 0.5]}
  adjacency: {weight: &weights [1.0, 0.3, 3.0]}
  spectral: {width: [16, 32], weight: *weights}
  walks: {weight: *weights}
  pretrained: {weight: *weights}
  neighbours: {hops: [1, 2, 3], weight: *weights}
  degree: {weight: *weights}
  centrality: {weight: *weights}
  labels: {weight: *weights}

member:
  lightgbm:
    learning_rate: [0.1, 0.05]
    leaves: [4, 15, 63]
    leaf_size: [3, 10, 40]
    columns: [0.15, 0.4, 0.8]
  label_propagation: {teleport: [0.05, 0.2, 0.5]}

post:
  correct_smooth: {correction: [0.0, 0.5, 1.0], smoothing: [0.0, 0.2, 0.5, 0.8]}

augment:
  # A policy takes at most one operation from each group.
  one_of:
    - [gaug_m, knn_edges, adaedge, diffusion, virtual_node]
    - [drop_edge, drop_edge_centrality, drop_node_edges, add_edge, subgraph, learned_drop, gaug_o]
    - [drop_node, mask_features, shuffle_features, feature_noise, adversarial, local_features]
    - [consistency, pseudo_label, co_training, label_teacher, label_input, mixup, graph_smote]
  feature_propagation: {steps: [5, 2, 20]}

  gaug_m:
    add: [0.0, 0.05, 0.2, 0.4, 0.6, 0.8]
    remove: [0.0, 0.02, 0.1, 0.2, 0.3, 0.5, 0.65, 0.8]
  knn_edges: {k: [2, 5, 10, 20], weight: {low: 0.1, high: 8.0, log: true}}
  adaedge:
    add: [0.0, 0.1, 0.25, 0.5]
    remove: [0.0, 0.5, 1.0]
    trust: {low: 0.3, high: 1.0}
    rounds: [1, 2]
  diffusion: {kernel: [ppr, heat], teleport: [0.05, 0.15, 0.4], time: [1.0, 3.0], k: [16, 32]}
  virtual_node: {weight: [0.1, 0.5, 1.0]}

  drop_edge: {rate: {low: 0.05, high: 0.8}}
  drop_edge_centrality: {rate: {low: 0.05, high: 0.6}, centrality: [degree, pagerank]}
  drop_node_edges: {rate: {low: 0.05, high: 0.4}}
  add_edge: {rate: {low: 0.02, high: 0.4, log: true}}
  subgraph: {sampler: [walk, node, edge], budget: [0.7, 1.0, 2.0]}
  learned_drop: {sparsity: {low: 0.005, high: 0.3, log: true}}
  gaug_o:
    mix: {low: 0.03, high: 1.0, log: true}
    edge_loss: {low: 0.1, high: 4.0, log: true}
    temperature: {low: 0.3, high: 2.1}
    candidates: [0.1, 0.5, 1.0]
    decoder: [dot, cosine]

  drop_node: {rate: {low: 0.1, high: 0.7}}
  mask_features: {rate: {low: 0.05, high: 0.6}}
  shuffle_features: {rate: {low: 0.02, high: 0.3, log: true}}
  feature_noise: {scale: {low: 0.05, high: 1.0, log: true}}
  adversarial: {scale: {low: 0.03, high: 0.5, log: true}, steps: [1, 3]}
  local_features: {strength: [0.25, 0.5, 1.0], noise: [0.0, 0.5]}

  consistency:
    weight: {low: 0.2, high: 3.0, log: true}
    temperature: {low: 0.2, high: 0.7}
    views: [1, 2]
    ramp: [0, 50]
  pseudo_label: {share: {low: 0.3, high: 0.9}, rounds: [1, 2, 3]}
  co_training: {share: {low: 0.3, high: 0.9}, rounds: [1, 2]}
  label_teacher: {share: [0.03, 0.1, 0.2], hops: [3, 10]}
  label_input: {rate: [0.15, 0.3, 0.5], weight: [1.0, 0.3]}
  mixup: {weight: {low: 0.3, high: 2.0, log: true}, unlabelled: [0.0, 0.3, 1.0], alpha: [0.2, 1.0]}
  graph_smote: {fill: [0.3, 0.6, 1.0]}

architecture:
  hidden: [32, 64, 128]
  direction: [both, in, separate]
  model:
    gcn: &stack
      layers: {low: 2, high: 3}
      skip: [none, residual, initial]
      norm: [none, layer, batch]
      own_path: [false, true]
      head: [false, true]
    sage:
      <<: *stack
      own_path: true
      layers: {low: 1, high: 4}
    gat:
      <<: *stack
      heads: [1, 2, 4]
      attention_dropout: [0.0, 0.3]
    mlp:
      layers: {low: 1, high: 3}
      norm: [none, layer, batch]
    linear:
      hidden: 64
    sgc:
      hidden: 64
      hops: {low: 2, high: 12}
    resgcn:
      layers: [1, 2, 3, 5, 8, 12, 16]
      hidden: [32, 64, 128, 256]
      operator: [gcn, const]
      aggregation: [sum, mean]
      norm: [none, layer, batch]
      skip: [residual, none]
      encoder: [true, false]
      epochs: 3000
      patience: [40, 120, 300]
    appnp: &decoupled
      hops: {low: 2, high: 12}
      teleport: {low: 0.05, high: 0.6, log: true}
    gprgnn: *decoupled
    grand:
      hops: {low: 2, high: 12}
      norm: [none, layer, batch]
    gcnii:
      layers: [4, 8, 16]
      teleport: {low: 0.05, high: 0.6, log: true}
      identity_mapping: [0.5, 1.0]
    nas:
      layers: {low: 1, high: 6}
      per_layer: [operator]
      operator: [gcn, const, gat, sym_gat, cos, linear, gene_linear, none]
      aggregation: [sum, mean, max]
      heads: [1, 2, 4]
      own_path: [false, true]
      combine: [sum, concat, mlp]
      activation: [relu, elu, gelu, tanh]
      norm: [none, layer, batch]
      encoder: true
      head: true
      skip: [residual, none, dense, initial]
      jumping: [last, concat, max]

training:
  epochs: 1000
  patience: [40, 120]
  monitor: [loss, score]
  validate_every: 2
  learning_rate: {low: 0.002, high: 0.1, log: true}
  weight_decay: {low: 1.0e-6, high: 0.02, log: true}
  dropout: {low: 0.0, high: 0.8}
  input_dropout: [0.0, 0.2, 0.5, 0.7]
  balance: [0.0, 0.5, 1.0]
