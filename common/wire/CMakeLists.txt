set(schemas ${CMAKE_CURRENT_SOURCE_DIR}/records.proto ${CMAKE_CURRENT_SOURCE_DIR}/messages.proto)
set(generated records.pb.cc records.pb.h messages.pb.cc messages.pb.h)
add_custom_command(OUTPUT ${generated} DEPENDS ${schemas}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR} ${schemas})
add_library(tunefarm_schema STATIC ${generated})
target_include_directories(tunefarm_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(tunefarm_schema PUBLIC protobuf::libprotobuf-lite)

tunefarm_library(wire
  SOURCES connection.cpp convert.cpp convert_assurance.cpp convert_profiles.cpp keys.cpp listener.cpp sockets.cpp address.cpp
  USES tunefarm_problem tunefarm_schema spdlog::spdlog
  LINKS PkgConfig::zmq)
