# Written by `python -m benchmarks.portfolio.learn`.
regions:
- when:
    features: {high: 0}
    homophily: {high: 0.45}
    label_rate: {high: 0.07}
  order: [trees_narrow, mlp_hints, near_agree, mlp_place, gcn_agree, trees_wide, gcn_plain, sage, appnp_agree,
    res_deep, mlp_rows, gcn_place, mlp_strict, mlp_labels, grand_norm, rows_agree, gaug_trim, grand_edges,
    grand_sharp]
- when:
    features: {high: 0}
    homophily: {high: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_place, mlp_rows, trees_narrow, gcn_plain, rows_agree, mlp_labels, gcn_agree, gcn_place,
    mlp_hints, trees_wide, sage, res_deep, linear_rows, gaug_trim, grand_sharp, linear_near, grand_nodes]
- when:
    features: {high: 0}
    homophily: {high: 0.45}
    label_rate: {low: 0.3}
  order: [trees_narrow, mlp_place, near_agree, mlp_hints, gcn_agree, trees_wide, sage, res_deep, mlp_strict,
    gcn_place, appnp_agree, gcn_plain, mlp_rows, rows_agree, grand_sharp, grand_norm, mlp_labels, grand_edges,
    gaug_trim]
- when:
    features: {high: 0}
    homophily: {low: 0.45}
    label_rate: {high: 0.07}
  order: [gcn_plain, knn, trees_narrow, trees_wide, gaug_trim, gcn_agree, mlp_labels, res_shallow, appnp_agree,
    gcn_walks, rows_agree, grand_norm, res_deep, own_agree, label_propagation, grand_edges, mlp, appnp,
    sage, mlp_place, grand_sharp]
- when:
    features: {high: 0}
    homophily: {low: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_labels, gcn_plain, gaug_trim, mlp, linear_rows, gcn_agree, knn, mlp_place, near_agree, grand_nodes,
    grand_sharp, linear_near, gcn_place, trees_narrow, appnp]
- when:
    features: {high: 0}
    homophily: {low: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_labels, gcn_plain, mlp_hints, trees_wide, gcn_agree, mlp_place, trees_narrow, gaug_trim,
    sage, res_deep, mlp_strict, linear_rows, own_agree, grand_nodes, rows_agree, gcn_walks, gcn_place,
    grand_sharp, grand_norm]
- when:
    features: {high: 300}
    homophily: {high: 0.45}
    label_rate: {high: 0.07}
  order: [trees_narrow, near_agree, mlp_place, mlp_hints, gcn_agree, trees_wide, gaug_trim, res_deep,
    gcn_plain, sage, appnp_agree, mlp_rows, gcn_place, mlp_strict, rows_agree, mlp_labels, grand_sharp,
    grand_norm, grand_edges]
- when:
    features: {high: 300}
    homophily: {high: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_hints, mlp_rows, gcn_plain, trees_narrow, rows_agree, mlp_place, trees_wide, res_deep, gaug_trim,
    gcn_agree, mlp_labels, gcn_place, sage, grand_sharp, linear_rows, linear_near, grand_nodes]
- when:
    features: {high: 300}
    homophily: {high: 0.45}
    label_rate: {low: 0.3}
  order: [trees_narrow, near_agree, mlp_place, mlp_hints, trees_wide, gcn_agree, res_deep, sage, gaug_trim,
    mlp_strict, grand_sharp, gcn_plain, appnp_agree, gcn_place, mlp_rows, rows_agree, mlp_labels]
- when:
    features: {high: 300}
    homophily: {low: 0.45}
    label_rate: {high: 0.07}
  order: [gcn_plain, trees_narrow, trees_wide, gaug_trim, knn, near_agree, gcn_agree, mlp_place, res_deep,
    mlp_labels, appnp_agree, rows_agree, gcn_walks, grand_sharp, grand_norm, sage, grand_edges, mlp, own_agree,
    appnp, label_propagation]
- when:
    features: {high: 300}
    homophily: {low: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_hints, gcn_plain, trees_narrow, label_propagation, gcn_agree, mlp_place, gaug_trim, rows_agree,
    linear_rows, mlp_labels, mlp, grand_sharp, own_agree, res_deep, trees_wide, linear_near, gcn_walks,
    grand_nodes]
- when:
    features: {high: 300}
    homophily: {low: 0.45}
    label_rate: {low: 0.3}
  order: [trees_narrow, mlp_hints, gcn_plain, trees_wide, gcn_agree, res_deep, mlp_place, gaug_trim, sage,
    label_propagation, rows_agree, grand_sharp, mlp_strict, own_agree, appnp_agree, linear_rows, appnp,
    gcn_place, linear_near]
- when:
    features: {low: 301}
    homophily: {high: 0.45}
    label_rate: {high: 0.07}
  order: [trees_narrow, mlp_place, near_agree, mlp_hints, gcn_agree, trees_wide, gcn_plain, sage, appnp_agree,
    mlp_rows, gcn_place, grand_norm, mlp_strict, mlp_labels, rows_agree, res_deep, grand_edges, label_propagation,
    gaug_trim]
- when:
    features: {low: 301}
    homophily: {high: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_place, trees_narrow, mlp_rows, near_agree, gcn_plain, mlp_labels, mlp_hints, appnp_agree,
    gcn_place, trees_wide, sage, rows_agree, grand_sharp, grand_norm, mlp_strict, res_deep, grand_edges,
    mlp, linear_near, label_propagation]
- when:
    features: {low: 301}
    homophily: {high: 0.45}
    label_rate: {low: 0.3}
  order: [trees_narrow, mlp_place, near_agree, mlp_hints, appnp_agree, trees_wide, sage, mlp_strict, grand_norm,
    gcn_place, res_deep, gcn_plain, mlp_rows, rows_agree, grand_edges, grand_sharp, mlp_labels]
- when:
    features: {low: 301}
    homophily: {low: 0.45}
    label_rate: {high: 0.07}
  order: [gcn_plain, knn, trees_narrow, trees_wide, near_agree, grand_nodes, mlp_labels, gaug_trim, grand_norm,
    mlp, appnp_agree, label_propagation, gcn_place, grand_edges, sage]
- when:
    features: {low: 301}
    homophily: {low: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_labels, near_agree, gcn_plain, trees_narrow, mlp, appnp_agree, gaug_trim, gcn_place, label_propagation,
    knn, grand_norm, grand_sharp, appnp, grand_edges, gaug_remove, mlp_hints, gat]
- when:
    features: {low: 301}
    homophily: {low: 0.45}
    label_rate: {low: 0.3}
  order: [trees_narrow, mlp_labels, near_agree, mlp_place, appnp_agree, knn, trees_wide, sage, gaug_trim,
    grand_norm, mlp_strict, gcn_plain, gcn_place, mlp, label_propagation, grand_edges, res_deep, appnp,
    linear_near, grand_sharp]
