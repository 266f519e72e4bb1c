set(schemas ${CMAKE_CURRENT_SOURCE_DIR}/records.proto ${CMAKE_CURRENT_SOURCE_DIR}/messages.proto)
set(generated records.pb.cc records.pb.h messages.pb.cc messages.pb.h)
# Ubuntu 22.04's protoc needs this flag, which later ones accept and ignore.
set(flags --experimental_allow_proto3_optional -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR})
add_custom_command(OUTPUT ${generated} DEPENDS ${schemas} COMMAND protobuf::protoc ${flags} ${schemas})
add_library(tunefarm_schema STATIC ${generated})
target_include_directories(tunefarm_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(tunefarm_schema PUBLIC protobuf::libprotobuf-lite)
# Without this, the code of protobuf 3.20 calls a function that only its debugging library has.
if(Protobuf_VERSION MATCHES "^3\\.20\\.")
  target_compile_definitions(tunefarm_schema PRIVATE NDEBUG)
endif()

tunefarm_library(wire
  SOURCES connection.cpp convert.cpp convert_assurance.cpp convert_profiles.cpp keys.cpp listener.cpp sockets.cpp address.cpp
  USES tunefarm_problem tunefarm_schema ${spdlog}
  LINKS PkgConfig::zmq)
