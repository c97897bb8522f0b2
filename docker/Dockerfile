# Build from the repository's root: docker build -f docker/Dockerfile -t streamdetect .
FROM python:3.14-slim AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY streamdetect streamdetect
RUN python -m venv /opt/streamdetect && /opt/streamdetect/bin/pip install --no-cache-dir '.[fast]'

FROM python:3.14-slim
COPY --from=build /opt/streamdetect /opt/streamdetect
RUN useradd --uid 10001 --create-home streamdetect
USER 10001
WORKDIR /home/streamdetect
ENV PATH=/opt/streamdetect/bin:$PATH \
    NUMBA_CACHE_DIR=/home/streamdetect/.cache/numba \
    STREAMDETECT_OPERATIONS__HOST=0.0.0.0 \
    STREAMDETECT_OPERATIONS__PORT=9464
# On a CPU like the builder's this spares each new container the compilation.
RUN python -c "from streamdetect.kafka.worker import compile_all; compile_all()"
EXPOSE 9464
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/live', timeout=5)"]
ENTRYPOINT ["streamdetect"]
CMD ["run"]
