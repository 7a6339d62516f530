FROM node:26-trixie-slim AS node

FROM python:3.11-slim-trixie
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libatomic1 tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && useradd --create-home --uid 1000 threadfleet

# Your team's toolchain goes here. Agents can run whatever is under /usr or on PATH.
# RUN apt-get update && apt-get install --yes --no-install-recommends build-essential golang

# Threadfleet has its own environment, which keeps its libraries out of the agents' Python.
WORKDIR /app
COPY requirements.txt .
RUN python -m venv /opt/threadfleet \
    && /opt/threadfleet/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/threadfleet/bin/pip install --no-cache-dir --no-deps . \
    && ln -s /opt/threadfleet/bin/threadfleet /usr/local/bin/

# Any of claude, codex, gemini and opencode, with spaces between.
ARG INSTALL_AGENTS=claude
ENV THREADFLEET_TOOLS=/opt/threadfleet-tools
RUN threadfleet install $INSTALL_AGENTS && npm cache clean --force

USER 1000
# tini reaps the processes that agents leave behind.
ENTRYPOINT ["tini", "-s", "--"]
CMD ["threadfleet", "worker"]
