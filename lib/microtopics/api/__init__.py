"""What users call from Python: the store, the estimator and the evaluation."""
