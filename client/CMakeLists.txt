add_executable(gpusimctl base.c commands.c files.c follow.c main.c server.c show.c spec.c units.c value.c)
target_link_libraries(gpusimctl PRIVATE PkgConfig::libcurl PkgConfig::jansson m)
