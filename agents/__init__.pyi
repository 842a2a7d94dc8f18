from .arena.results import Results as Results
from .arena.schedule import Tournament as Tournament
from .arena.sprt import Sprt as Sprt
from .arena.tournament import run_tournament as run_tournament
from .grading.grader import grade as grade
from .players.agent import Agent as Agent
from .specs import make_agent as make_agent
from .training.sb3_policy import OthelloPolicy as OthelloPolicy
