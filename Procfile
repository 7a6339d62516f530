release: threadfleet doctor --release
web: threadfleet web
gateway: threadfleet gateway
worker: threadfleet worker
projector: threadfleet projector
