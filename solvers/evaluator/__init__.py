"""The learned pattern evaluator and its weights."""
