tunefarm_library(db
  SOURCES catalogs.cpp datasets.cpp exchange.cpp measurements.cpp private_server.cpp redis.cpp
          redis_address.cpp redis_store.cpp store.cpp
  USES tunefarm_choice tunefarm_wire
  LINKS PkgConfig::hiredis Threads::Threads)
