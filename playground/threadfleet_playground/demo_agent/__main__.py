import sys

from .agent import Agent
from .peer import Peer

if __name__ == "__main__":
    peer = Peer(sys.stdout.buffer)
    agent = Agent(peer)
    try:
        peer.serve(sys.stdin.buffer, agent.methods)
    finally:
        agent.stop()
