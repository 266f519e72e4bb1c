# What `cmake --install` adds to the program and the runtime library, and the Debian package of it all.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME extras)
install(FILES deploy/systemd/tunefarm-coordinator.service deploy/systemd/tunefarm-worker.service
        DESTINATION lib/systemd/system)
install(FILES deploy/systemd/tunefarm.conf DESTINATION lib/sysusers.d)
install(FILES deploy/completion.bash DESTINATION share/bash-completion/completions RENAME tunefarm)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/tunefarm)
install(DIRECTORY docs examples DESTINATION share/doc/tunefarm PATTERN __pycache__ EXCLUDE)
install(FILES dashboard/chart.js/LICENSE DESTINATION share/doc/tunefarm RENAME copyright.chart.js)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tunefarm developers")
set(CPACK_PACKAGE_DESCRIPTION "It finds the fastest correct variant of a kernel, on one machine or a whole lab,
and remembers it for each kind of device.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are run or loaded, and not linked.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "redis-server, ocl-icd-libopencl1 | libopencl1, pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/postinst
                                       ${PROJECT_SOURCE_DIR}/deploy/debian/prerm ${PROJECT_SOURCE_DIR}/deploy/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
