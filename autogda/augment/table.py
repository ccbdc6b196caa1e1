"""The augmentations by name, in the order in which a search applies them."""

from autogda.augment import (
    consistency,
    dropping,
    imputation,
    label_input,
    labelling,
    local,
    mixup,
    oversampling,
    perturbing,
)
from autogda.augment.base import Augmentation
from autogda.augment.edges import EDGE_AUGMENTATIONS

AUGMENTATIONS: dict[str, type[Augmentation]] = {
    "feature_propagation": imputation.FeaturePropagation,
    "local_features": local.LocalFeatures,
    **EDGE_AUGMENTATIONS,
    "graph_smote": oversampling.GraphSmote,
    # After the steps that read features, which would find a node's own label among them.
    "label_input": label_input.LabelInput,
    "label_teacher": labelling.LabelTeacher,
    "pseudo_label": labelling.PseudoLabel,
    "co_training": labelling.CoTraining,
    # Before the shuffle, since its perturbation follows each stored value from epoch to epoch.
    "adversarial": perturbing.Adversarial,
    "feature_noise": perturbing.FeatureNoise,
    "shuffle_features": perturbing.ShuffleFeatures,
    "drop_edge": dropping.DropEdge,
    "drop_node": dropping.DropNode,
    "mask_features": dropping.MaskFeatures,
    "consistency": consistency.Consistency,
    "mixup": mixup.Mixup,
}
