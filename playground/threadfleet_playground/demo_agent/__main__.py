import sys

from .agent import Agent
from .peer import Peer

if __name__ == "__main__":
    peer = Peer(sys.stdout.buffer)
    peer.serve(sys.stdin.buffer, Agent(peer).methods)
