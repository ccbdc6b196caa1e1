# Pipelines to try before searching; orders.yaml has the order for each kind of graph. Each is moved
# to its nearest point in the space of the fit. `when` bounds properties that portfolio.py measures.

# On a graph without features, every pipeline gets these steps too; `walks` if `spectral` is too dear.
featureless: [degree, spectral, walks]
# Weight decay stands in for labels, so above `labels` it shrinks with their number, though not to
# less than `least` unless it was less already.
decay: {labels: 150, least: 0.0002}
# The latest place of each, whatever the order: an ensemble that has tried them can fall back on them.
floors: {label_propagation: 2, trees_narrow: 3, trees_wide: 12}
# Self-training starts on these. They are quick and lightly regularised, which suits many labels.
students: [near_agree, rows_agree]
# What every network has unless it says otherwise. Its own `features` follow its `scaling`.
networks:
  scaling: [tfidf, normalize, standardize]
  direction: both
  patience: 40
  monitor: loss

pipelines:
  gcn: {model: gcn, input_dropout: 0.5, weight_decay: 0.001}
  sage: {model: sage, features: [{name: degree, weight: 0.3}], direction: separate, head: true, weight_decay: 0.0001}
  mlp: {model: mlp, when: {features: {low: 1}}, input_dropout: 0.2, weight_decay: 0.0002}
  label_propagation: {member: {name: label_propagation, teleport: 0.2}}

  gcn_own: {model: gcn, own_path: true, input_dropout: 0.5, weight_decay: 0.0005, learning_rate: 0.02}
  gcn_plain: {model: gcn, scaling: &plain [normalize, standardize], input_dropout: 0.5, weight_decay: 0.0001, learning_rate: 0.03}
  gcn_place:
    model: gcn
    when: &small {nodes: {high: 12000}}
    features: [degree, centrality, spectral]
    own_path: true
    head: true
    input_dropout: 0.2
    weight_decay: 0.001
  gcn_walks:
    model: gcn
    features: [{name: walks, weight: 0.3}]
    post: {name: correct_smooth, smoothing: 0.2}
    own_path: true
    input_dropout: 0.2
    weight_decay: 0.0001
  gat: {model: gat, when: {edges: {high: 200000}}, heads: 2, input_dropout: 0.5, weight_decay: 0.002}
  sgc: {model: sgc, hops: 3, input_dropout: 0.2, weight_decay: 0.00005, learning_rate: 0.1}
  appnp: {model: appnp, hops: 4, teleport: 0.2, weight_decay: 0.0005, learning_rate: 0.02}
  gprgnn: {model: gprgnn, hops: 3, teleport: 0.5, learning_rate: 0.02, weight_decay: 0.0005}

  # The graph as columns.
  mlp_strict:
    model: mlp
    when: {features: {low: 1}}
    scaling: *plain
    hidden: 128
    input_dropout: 0.2
    dropout: 0.7
    weight_decay: 0.01
  mlp_rows: {model: mlp, features: [adjacency], input_dropout: 0.5, weight_decay: 0.0002, learning_rate: 0.02}
  mlp_labels:
    model: mlp
    when: &labelled {label_rate: {low: 0.04}}
    features: [neighbours, degree, labels]
    post: {name: correct_smooth, smoothing: 0.2}
    input_dropout: 0.2
    weight_decay: 0.0005
  mlp_hints:
    model: mlp
    features: [{name: neighbours, weight: 0.3}, {name: degree, weight: 0.3}, {name: labels, weight: 0.3}]
    input_dropout: 0.2
    weight_decay: 0.001
  mlp_place:
    model: mlp
    when: *small
    features: [{name: degree, weight: 3.0}, {name: centrality, weight: 3.0}, spectral]
    input_dropout: 0.2
    weight_decay: 0.005
  linear_near: {model: linear, features: [neighbours, degree], weight_decay: 0.0005, learning_rate: 0.05}
  linear_rows:
    model: linear
    features: [{name: adjacency, weight: 3.0}, degree]
    input_dropout: 0.2
    weight_decay: 0.001
    learning_rate: 0.03
  trees_narrow:
    member: {name: lightgbm}
    when: {labels: {low: 100}, features: {high: 300}}
    features: [neighbours, degree, centrality, spectral, labels]
  trees_wide:
    member: {name: lightgbm, columns: 0.15}
    when: {labels: {low: 300}, features: {low: 301}}
    features: [neighbours, degree, labels]

  # Residual networks, which the planner deepens while that helps.
  res_shallow:
    model: resgcn
    when: *labelled
    features: [{name: degree, weight: 0.3}]
    direction: separate
    layers: 1
    norm: layer
    dropout: 0.5
    input_dropout: 0.2
    weight_decay: 0.0005
  res_deep: &deep
    model: resgcn
    when: {labels: {low: 1000}}
    scaling: *plain
    direction: separate
    hidden: 32
    skip: none
    encoder: false
    dropout: 0.2
    weight_decay: 0.000001
    patience: 120
  res_labels:
    <<: *deep
    when: {labels: {low: 300}, label_rate: {low: 0.2}}
    augment: [label_input]

  # Learning from unlabelled nodes.
  own_agree:
    model: gcn
    when: &unlabelled {label_rate: {high: 0.3}}
    augment: [{name: consistency, ramp: 50}]
    own_path: true
    hidden: 32
    learning_rate: 0.03
    input_dropout: 0.5
    weight_decay: 0.0003
  rows_agree:
    model: mlp
    when: *unlabelled
    features: [adjacency]
    augment: [{name: consistency, ramp: 50}]
    hidden: 32
    learning_rate: 0.03
    input_dropout: 0.7
    weight_decay: 0.0003
  near_agree:
    model: appnp
    when: *unlabelled
    augment: [{name: consistency, weight: 2.0, ramp: 50}]
    hidden: 32
    hops: 2
    teleport: 0.3
    learning_rate: 0.03
    input_dropout: 0.5
    dropout: 0.3
    weight_decay: 0.0005
  appnp_agree:
    model: appnp
    when: &few_alike {homophily: {low: 0.4}, labels: {high: 800}}
    augment: [{name: drop_node, rate: 0.5}, consistency]
    hops: 8
    learning_rate: 0.02
    weight_decay: 0.005
    dropout: 0.3
    patience: 120
  grand_edges:
    model: grand
    when: *few_alike
    augment: [{name: drop_edge, rate: 0.3}, {name: consistency, temperature: 0.4}]
    hidden: 64
    learning_rate: 0.02
    weight_decay: 0.007
    dropout: 0.2
    patience: 120
  grand_nodes:
    model: grand
    when: *few_alike
    scaling: *plain
    augment: [{name: drop_node, rate: 0.5}, {name: consistency, weight: 1.5, temperature: 0.35, ramp: 50}]
    hops: 4
    learning_rate: 0.02
    weight_decay: 0.006
    dropout: 0.3
    patience: 120
  grand_sharp:
    model: grand
    when: *few_alike
    scaling: *plain
    augment: [{name: drop_node, rate: 0.5}, {name: consistency, temperature: 0.2}]
    hops: 5
    learning_rate: 0.05
    weight_decay: 0.002
    patience: 120
    monitor: score
  grand_norm:
    model: grand
    when: *few_alike
    scaling: *plain
    augment: [{name: drop_node, rate: 0.5}, {name: consistency, temperature: 0.2}]
    hops: 5
    norm: batch
    learning_rate: 0.02
    weight_decay: 0.02
    dropout: 0.8
    patience: 120
  gcn_agree:
    model: gcn
    when: *few_alike
    scaling: *plain
    augment: [{name: drop_edge, rate: 0.3}, {name: consistency, weight: 2.0, ramp: 50}]
    weight_decay: 0.006
    input_dropout: 0.7
    patience: 120

  # Repairing the graph.
  knn:
    model: gcn
    when: {homophily: {high: 0.5}, features: {low: 1}, nodes: {high: 12000}}
    augment: [{name: knn_edges, k: 10, weight: 3.0}]
    input_dropout: 0.5
    weight_decay: 0.0002
  gaug_remove:
    model: gcn
    when: {homophily: {high: 0.5}, degree: {low: 4}, nodes: {high: 12000}}
    augment: [{name: gaug_m, add: 0.05, remove: 0.65}]
    input_dropout: 0.5
    weight_decay: 0.0002
  gaug_trim:
    model: gcn
    when: {degree: {low: 10}, nodes: {high: 12000}}
    augment: [{name: gaug_m, add: 0.05, remove: 0.2}]
    learning_rate: 0.04
    input_dropout: 0.5
    weight_decay: 0.00001
    patience: 120
