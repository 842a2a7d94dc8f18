"""Training policies, by PPO and by distillation."""
