"""Training networks.

`trainer.train` works out the `settings`, and calls the loop in `ppo`, `distill` or `alphazero`.
Their positions come from the env, from `teacher` and from `selfplay`. Each loop hands its updates
to a `run.TrainingRun`, which saves `checkpoints`, and writes what `monitor` measures to `logs`.
"""
