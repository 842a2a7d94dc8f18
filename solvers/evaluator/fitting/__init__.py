"""Learning the pattern evaluator from the rules alone."""
