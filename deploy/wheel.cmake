# What a Python package has beside the program and the runtime library. pyproject.toml has the rest.
install(PROGRAMS ${PROJECT_BINARY_DIR}/server/tunefarm-redis TYPE BIN)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/server)
file(COPY_FILE ${TUNEFARM_SERVER} ${PROJECT_BINARY_DIR}/server/tunefarm-redis)
if(uses_conda)
  # The copy no longer lies beside its libraries.
  execute_process(COMMAND ${toolchain}/bin/patchelf --set-rpath ${toolchain}/lib tunefarm-redis
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/server COMMAND_ERROR_IS_FATAL ANY)
endif()

install(FILES dashboard/chart.js/LICENSE DESTINATION licenses/chart.js)
if(TUNEFARM_LICENSES)
  install(DIRECTORY ${TUNEFARM_LICENSES}/ DESTINATION licenses)
else()
  cmake_path(GET TUNEFARM_SERVER FILENAME package)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION licenses/${package} OPTIONAL)
endif()

# The extras put NVRTC beside the package, where it is then found even if the environment is not active.
set_property(TARGET tunefarm tunefarm_runtime APPEND PROPERTY INSTALL_RPATH
             $ORIGIN/../../nvidia/cu13/lib $ORIGIN/../../nvidia/cuda_nvrtc/lib)
