FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/lorelog
ENV PATH=/opt/lorelog/bin:$PATH
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster]'
# The sentence model goes in the image, so that no pod needs the internet.
RUN python -c "import huggingface_hub as hub, lorelog_common.models as models; \
[hub.hf_hub_download(models.REPOSITORY, name, local_dir='/opt/model') for name in models.FILES]" \
    && rm -rf /opt/model/.cache && chmod -R a+rX /opt/model

FROM python:3.11-slim-bookworm
COPY --from=build /opt/lorelog /opt/lorelog
COPY --from=build /opt/model /opt/model
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp lorelog \
    && install -d -o lorelog -g lorelog /data
# Listening beyond loopback needs auth: give LORELOG_AUTH_SECRET or LORELOG_AUTH_JWKS.
ENV PATH=/opt/lorelog/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LORELOG_MODEL_DIR=/opt/model \
    LORELOG_DATA=/data/lorelog \
    LORELOG_LISTEN=0.0.0.0:7070 \
    LORELOG_HTTP=0.0.0.0:7080 \
    LORELOG_HEALTH=0.0.0.0:7090
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 7070 7080 7090
HEALTHCHECK --interval=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7090/ready', timeout=3)"]
ENTRYPOINT ["lorelog"]
CMD ["serve"]
