# A Paper server with the Toolkit beside it. docs/hosting.md explains it.
services:
  minecraft:
    image: itzg/minecraft-server
    environment:
      EULA: ${EULA:?set EULA=TRUE if you accept the Minecraft EULA}
      TYPE: PAPER
    ports:
      - 25565:25565  # RCON's port stays inside the Compose network
    volumes:
      - server:/data
    restart: unless-stopped

  toolkit:
    build: .
    command:
      - sh
      - -c
      - toolkit init --server-dir /data --rcon-host minecraft && exec toolkit serve
    depends_on:
      minecraft:
        condition: service_healthy
    volumes:
      - server:/data:ro
      - toolkit:/toolkit
    init: true
    restart: unless-stopped

volumes:
  server:
  toolkit:
