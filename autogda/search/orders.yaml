# Written by `python -m benchmarks.portfolio.learn`.
regions:
- when:
    features: {high: 0}
    homophily: {high: 0.45}
    label_rate: {high: 0.07}
  order: [trees_narrow, mlp_hints, near_agree, mlp_place, gcn_agree, trees_wide, res_labels, gcn_plain,
    sage, appnp_agree, mlp_rows, gcn_place, mlp_strict, mlp_labels, grand_norm, rows_agree, gaug_trim,
    grand_edges, grand_sharp]
- when:
    features: {high: 0}
    homophily: {high: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_place, mlp_rows, trees_narrow, gcn_plain, rows_agree, res_labels, mlp_labels, gcn_agree,
    gcn_place, mlp_hints, trees_wide, sage, linear_rows, gaug_trim, grand_sharp, linear_near, grand_nodes,
    gcn_own, mlp_strict, knn]
- when:
    features: {high: 0}
    homophily: {high: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_hints, near_agree, mlp_place, gcn_agree, trees_wide, trees_narrow, sage, res_labels, mlp_strict,
    gcn_plain, gcn_place, grand_nodes, mlp_rows, rows_agree, grand_sharp, grand_norm, mlp_labels, gaug_trim]
- when:
    features: {high: 0}
    homophily: {low: 0.45}
    label_rate: {high: 0.07}
  order: [gcn_plain, knn, trees_narrow, trees_wide, gaug_trim, gcn_agree, res_labels, mlp_labels, res_shallow,
    appnp_agree, gcn_walks, rows_agree, grand_norm, own_agree, grand_edges, grand_sharp, mlp_place, sage]
- when:
    features: {high: 0}
    homophily: {low: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_labels, gcn_plain, res_labels, gaug_trim, mlp, linear_rows, gcn_agree, knn, mlp_place, near_agree,
    grand_nodes, grand_sharp, linear_near, gcn_place, trees_narrow, appnp]
- when:
    features: {high: 0}
    homophily: {low: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_labels, gcn_plain, mlp_hints, trees_wide, gcn_agree, res_labels, linear_rows, sage, mlp_place,
    gaug_trim, mlp_strict, near_agree, grand_nodes, rows_agree, gcn_walks, trees_narrow, own_agree, gcn_place,
    grand_sharp, grand_norm, res_deep]
- when:
    features: {high: 300}
    homophily: {high: 0.45}
    label_rate: {high: 0.07}
  order: [trees_narrow, near_agree, mlp_place, res_labels, gcn_agree, mlp_hints, trees_wide, gaug_trim,
    gcn_plain, sage, appnp_agree, mlp_rows, rows_agree, gcn_place, mlp_strict, mlp_labels, grand_sharp,
    grand_norm, grand_edges]
- when:
    features: {high: 300}
    homophily: {high: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_hints, mlp_rows, gcn_plain, res_labels, rows_agree, trees_narrow, trees_wide, mlp_place,
    gaug_trim, gcn_agree, mlp_labels, gcn_place, sage, grand_sharp, linear_rows, linear_near, grand_nodes]
- when:
    features: {high: 300}
    homophily: {high: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_hints, near_agree, trees_wide, res_labels, gcn_agree, sage, mlp_place, gaug_trim, mlp_strict,
    gcn_plain, rows_agree, grand_sharp, appnp_agree, gcn_place, mlp_rows, mlp_labels]
- when:
    features: {high: 300}
    homophily: {low: 0.45}
    label_rate: {high: 0.07}
  order: [gcn_plain, trees_narrow, trees_wide, gaug_trim, knn, res_labels, near_agree, gcn_agree, mlp_place,
    mlp_labels, appnp_agree, rows_agree, gcn_walks, grand_sharp, grand_norm, grand_edges, gcn_own, mlp,
    appnp, sage, own_agree]
- when:
    features: {high: 300}
    homophily: {low: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_hints, gcn_plain, trees_narrow, res_labels, label_propagation, gcn_agree, mlp_place, gaug_trim,
    rows_agree, linear_rows, mlp_labels, mlp, grand_sharp, own_agree, trees_wide, linear_near, gcn_walks,
    sage, grand_nodes]
- when:
    features: {high: 300}
    homophily: {low: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_hints, gcn_plain, res_labels, trees_narrow, trees_wide, gcn_agree, gaug_trim, mlp_place,
    sage, label_propagation, rows_agree, grand_sharp, own_agree, mlp_strict, appnp_agree, linear_rows,
    appnp, gcn_place, linear_near]
- when:
    features: {low: 301}
    homophily: {high: 0.45}
    label_rate: {high: 0.07}
  order: [trees_narrow, mlp_place, near_agree, mlp_hints, gcn_agree, trees_wide, gcn_plain, sage, appnp_agree,
    mlp_rows, gcn_place, grand_norm, res_labels, mlp_strict, mlp_labels, rows_agree, grand_edges, label_propagation,
    gaug_trim]
- when:
    features: {low: 301}
    homophily: {high: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_place, trees_narrow, mlp_rows, near_agree, gcn_plain, mlp_labels, res_labels, mlp_hints,
    appnp_agree, gcn_place, trees_wide, sage, rows_agree, grand_sharp, grand_norm, mlp_strict, grand_edges,
    mlp, label_propagation, linear_near]
- when:
    features: {low: 301}
    homophily: {high: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_hints, gcn_agree, mlp_place, near_agree, trees_wide, sage, trees_narrow, appnp_agree, mlp_strict,
    gcn_place, res_labels, grand_norm, gcn_plain, mlp_rows, rows_agree, grand_sharp, grand_edges, mlp_labels]
- when:
    features: {low: 301}
    homophily: {low: 0.45}
    label_rate: {high: 0.07}
  order: [gcn_plain, knn, trees_narrow, trees_wide, near_agree, grand_nodes, res_labels, gaug_trim, mlp_labels,
    grand_norm, appnp_agree, mlp, label_propagation, gcn_place, grand_edges, sage]
- when:
    features: {low: 301}
    homophily: {low: 0.45}
    label_rate: {low: 0.07, high: 0.3}
  order: [mlp_labels, near_agree, res_labels, gcn_plain, trees_narrow, appnp_agree, mlp, gaug_trim, gcn_place,
    label_propagation, knn, grand_norm, grand_sharp, appnp, grand_edges, gaug_remove]
- when:
    features: {low: 301}
    homophily: {low: 0.45}
    label_rate: {low: 0.3}
  order: [mlp_labels, near_agree, mlp_place, trees_narrow, appnp_agree, knn, trees_wide, sage, gaug_trim,
    grand_norm, mlp_strict, gcn_plain, res_labels, gcn_place, mlp, label_propagation, grand_edges, appnp,
    linear_near, grand_sharp]
