"""What was learned from labels, as search uses it. Nothing here loads scikit-learn."""
