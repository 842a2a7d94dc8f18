from .players.agent import Agent as Agent
from .specs import make_agent as make_agent
