# Runs at installation: writes the service's paths into its unit, and keeps a configuration that is there.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_BINDIR BASE_DIRECTORY "${prefix}" OUTPUT_VARIABLE programs)
if(prefix MATCHES "^/usr/?$")
    set(settings_base /)
else()
    set(settings_base "${prefix}")
endif()
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_SYSCONFDIR BASE_DIRECTORY "${settings_base}" OUTPUT_VARIABLE settings)

configure_file("${units}/gpusimd.service.in" "${scratch}/gpusimd.service" @ONLY)
file(INSTALL "${scratch}/gpusimd.service" DESTINATION "${prefix}/lib/systemd/system")
file(REMOVE "${scratch}/gpusimd.service") # which may be root's
if(NOT EXISTS "$ENV{DESTDIR}${settings}/gpusimd/config.json")
    file(INSTALL "${units}/config.json" DESTINATION "${settings}/gpusimd")
endif()
