# Two Paper servers, their daemons and a worker, joined through Valkey. docs/fleet.md explains it.
x-game: &game
  image: itzg/minecraft-server
  environment:
    EULA: ${EULA:?set EULA=TRUE if you accept the Minecraft EULA}
    TYPE: PAPER
  restart: unless-stopped

x-toolkit: &toolkit
  build:
    context: .
    args:
      EXTRAS: "[fleet]"
  environment:
    MC_AGENT_FLEET_URL: redis://valkey:6379  # its port stays inside the Compose network
    MC_AGENT_FLEET_KEY: ${FLEET_KEY:?set FLEET_KEY to what `toolkit servers new-key` prints}
  init: true
  restart: unless-stopped

services:
  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --appendonly, "yes"]
    volumes: [valkey:/data]
    restart: unless-stopped

  lobby:
    <<: *game
    ports: [25565:25565]
    volumes: [lobby:/data]

  lobby-toolkit:
    <<: *toolkit
    command: [toolkit, serve, --config, /lobby.toml]
    configs: [lobby.toml]
    volumes: [lobby:/data:ro, lobby-toolkit:/toolkit]

  survival:
    <<: *game
    ports: [25566:25565]
    volumes: [survival:/data]

  survival-toolkit:
    <<: *toolkit
    command: [toolkit, serve, --config, /survival.toml]
    configs: [survival.toml]
    volumes: [survival:/data:ro, survival-toolkit:/toolkit]

  worker:
    <<: *toolkit
    command: [toolkit, forward, --fleet, --config, /worker.toml]
    configs: [worker.toml]

configs:
  lobby.toml:
    content: |
      name = "lobby"
      server_dir = "/data"
      link = "rcon"
      transport = "fleet"
      rcon.host = "lobby"
  survival.toml:
    content: |
      name = "survival"
      server_dir = "/data"
      link = "rcon"
      transport = "fleet"
      rcon.host = "survival"
  worker.toml:
    # What the program prints is its reply. Put your own agent's command here.
    content: |
      [receivers.helper]
      agent = "helper"
      pattern = "@agent"
      command = ["python", "-c", "import json, sys; print('You are on', json.load(sys.stdin)['server'])"]

volumes:
  valkey:
  lobby:
  lobby-toolkit:
  survival:
  survival-toolkit:
