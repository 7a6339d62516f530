"""The arq worker: it holds sessions and runs their agents."""
