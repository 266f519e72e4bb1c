# A lab on one machine, and its first campaign:
#   docker compose -f deploy/compose.yaml up

x-service: &service
  build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *service
  command: tunefarm worker --invitation /invitations/worker/invitation --health-file /tmp/healthy --drain-timeout 60s
  volumes:
    - worker-invitation:/invitations/worker:ro
    - locks:/locks  # shared, so that workers time in turns
  depends_on:
    invite: {condition: service_completed_successfully}
    coordinator: {condition: service_healthy}
  healthcheck:
    test: [CMD-SHELL, "find /tmp/healthy -newermt '10 seconds ago' | grep -q ."]
    interval: 5s
    start_period: 60s
  stop_grace_period: 70s  # longer than --drain-timeout
  restart: unless-stopped

services:
  # Whoever writes to Redis can run code on the workers, so it has no network: only a socket in its volume.
  redis:
    <<: *service
    command: >-
      redis-server --port 0 --unixsocket /store/redis.sock --dir /store
      --appendonly yes --appendfsync always --maxmemory-policy noeviction --save ""
    network_mode: none
    volumes: ["store:/store"]
    healthcheck:
      test: [CMD, redis-cli, -e, -s, /store/redis.sock, ping]
      interval: 5s
      start_period: 5m  # it reads the whole store first
    restart: unless-stopped

  # Workers share its network, so the dashboard asks for the token in /var/lib/tunefarm/keys/http.token.
  coordinator:
    <<: *service
    command: >-
      tunefarm coordinator --redis unix:///store/redis.sock
      --listen tcp://0.0.0.0:7411 --advertise tcp://coordinator:7411 --http 0.0.0.0:7412
    ports:
      - "${TUNEFARM_PUBLISH:-127.0.0.1:7411}:7411"
      - "${TUNEFARM_DASHBOARD:-127.0.0.1:7412}:7412"
    volumes: ["store:/store:ro", "coordinator:/var/lib/tunefarm"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, tunefarm, status]
      interval: 5s
      timeout: 10s
      start_period: 60s
    restart: unless-stopped

  # Run again, it keeps the keys that it gave.
  invite:
    <<: *service
    command:
      - sh
      - -ec
      - |
        for role in worker submitter; do
          tunefarm invite compose-$$role --role $$role --output /invitations/$$role/invitation
        done
    network_mode: none
    volumes:
      - store:/store:ro
      - coordinator:/var/lib/tunefarm
      - worker-invitation:/invitations/worker
      - submitter-invitation:/invitations/submitter
    depends_on:
      coordinator: {condition: service_healthy}

  worker:
    <<: *worker
    environment:
      OCL_ICD_VENDORS: pocl.icd
    deploy:
      replicas: 2

  worker-nvidia:
    <<: *worker
    profiles: [nvidia]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: nvidia
      args: {CUDA_EXTRA: "${TUNEFARM_CUDA_EXTRA:-cuda}"}
    environment:
      OCL_ICD_VENDORS: nvidia.icd
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu, compute, utility]}

  campaign:
    <<: *service
    command: tunefarm submit gemm --time 60s --wait
    environment:
      TUNEFARM_INVITATION: /invitations/submitter/invitation
    volumes: ["submitter-invitation:/invitations/submitter:ro"]
    depends_on:
      worker: {condition: service_healthy}

volumes:
  store:
  coordinator:
  worker-invitation:
  submitter-invitation:
  locks:
