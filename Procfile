gateway: threadfleet gateway
worker: threadfleet worker
projector: threadfleet projector
