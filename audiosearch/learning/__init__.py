"""kNN labelling, SVM indexing and validation."""
