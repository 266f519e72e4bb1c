tunefarm_library(db
  SOURCES datasets.cpp exchange.cpp lookup.cpp private_server.cpp redis.cpp redis_address.cpp redis_store.cpp
          store.cpp
  USES tunefarm_wire
  LINKS PkgConfig::hiredis Threads::Threads)
