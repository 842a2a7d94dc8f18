from .datasets.loader import load_dataset as load_dataset
from .endgame.batch import BatchSolution as BatchSolution
from .endgame.batch import solve_batch as solve_batch
from .endgame.single import Solution as Solution
from .endgame.single import solve as solve
