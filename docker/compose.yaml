# Kafka, a worker, a simulated plant that feeds it, the console at http://localhost:9465, and a notifier that sends
# alerts to Alertmanager at http://localhost:9093:
#
#   docker compose -f docker/compose.yaml up --build --detach
#   docker compose -f docker/compose.yaml exec console cat token   # the console's password
#   docker compose -f docker/compose.yaml run --rm watch
name: streamdetect

x-streamdetect: &streamdetect
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true # so that signals end the short commands too
  environment:
    STREAMDETECT_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  depends_on:
    topic:
      condition: service_completed_successfully

services:
  kafka:
    image: apache/kafka:4.1.2
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  # The tool waits for the broker, so the others need no health check on it.
  topic:
    image: apache/kafka:4.1.2
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic readings --partitions 6
    depends_on:
      - kafka

  worker:
    <<: *streamdetect
    command: [run, --config, /etc/streamdetect/plant.toml]
    volumes:
      - .:/etc/streamdetect:ro # the folder, so that the worker sees an edited file and reloads it
    restart: unless-stopped
    stop_grace_period: 1m # for the last snapshots
    ports:
      - 127.0.0.1::9464

  notifier:
    <<: *streamdetect
    command: [notify, --config, /etc/streamdetect/plant.toml]
    volumes:
      - .:/etc/streamdetect:ro
    restart: unless-stopped
    stop_grace_period: 1m # for the messages that wait
    healthcheck:
      disable: true

  # Inside a container it must listen on every address, and so needs a token. Each container makes up its own.
  console:
    <<: *streamdetect
    entrypoint: [sh, -c]
    command:
      - >-
        { test -s token || python -c 'import secrets; print(secrets.token_urlsafe())' >token; } &&
        STREAMDETECT_CONSOLE__TOKEN=$$(cat token)
        exec streamdetect console --config /etc/streamdetect/plant.toml --set console.host=0.0.0.0
    volumes:
      - .:/etc/streamdetect:ro
    restart: unless-stopped
    ports:
      - 127.0.0.1:9465:9465
    healthcheck:
      disable: true

  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    ports:
      - 127.0.0.1:9093:9093

  # Two healthy weeks at once, then an hour of the plant's life each second.
  simulator:
    <<: *streamdetect
    entrypoint: [sh, -c]
    command:
      - >-
        streamdetect simulate past.csv --weeks 2 &&
        streamdetect simulate future.csv --after 2 --weeks 52 &&
        streamdetect publish past.csv &&
        exec streamdetect publish future.csv --speed 3600
    healthcheck:
      disable: true

  watch:
    <<: *streamdetect
    command: [watch, --from-start]
    profiles: [tools]
    healthcheck:
      disable: true
