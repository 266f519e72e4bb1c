tunefarm_library(db
  SOURCES catalogs.cpp datasets.cpp exchange.cpp measurements.cpp private_server.cpp redis.cpp
          redis_address.cpp redis_store.cpp store.cpp
          backup.cpp backup_file.cpp bulk.cpp pruning.cpp summaries.cpp
  USES tunefarm_choice tunefarm_wire
  LINKS PkgConfig::hiredis Threads::Threads ZLIB::ZLIB)
