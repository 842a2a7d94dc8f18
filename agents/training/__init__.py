"""Training: policies by PPO and by distillation, and the pattern evaluator by self-play."""
