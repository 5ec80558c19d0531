FROM caddy:2.10-alpine
COPY Caddyfile /etc/caddy/Caddyfile
RUN chown -R 50000 /data /config
USER 50000
