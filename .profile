# Heroku reads this before it starts a process. Its Redis has a self-signed certificate, and a
# REDIS_URL that the add-on rewrites, so the option cannot be added there.
if [ "${REDIS_SELF_SIGNED:-}" = true ]; then
  export THREADFLEET_REDIS_URL="$REDIS_URL?ssl_cert_reqs=none"
fi
